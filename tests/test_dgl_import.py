"""OwlEye leaves the user's DGL as it was. Each case needs a new process, and most a mock of DGL 2."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

MOCK = """
import os
backend_name = os.environ["DGLBACKEND"]
from . import distributed
"""
FAILURES = {
    "ModuleNotFoundError": "import torchdata_datapipes",
    "FileNotFoundError": "raise FileNotFoundError('no library for this PyTorch')",
}
STATE = "dict(os.environ), list(sys.meta_path)"


@pytest.fixture
def run(tmp_path):
    """What some code prints, in an empty home folder. With `graphbolt`, DGL is a mock that has this code."""

    def run(code, graphbolt=None, distributed="from . import graphbolt", **variables):
        if graphbolt is not None:
            (tmp_path / "dgl" / "graphbolt").mkdir(parents=True)
            (tmp_path / "dgl" / "__init__.py").write_text(MOCK)
            (tmp_path / "dgl" / "distributed.py").write_text(distributed)
            (tmp_path / "dgl" / "graphbolt" / "__init__.py").write_text(graphbolt)
        (tmp_path / "home").mkdir()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DGL")}
        environment |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(Path(__file__).parents[1])}
        done = subprocess.run(
            [sys.executable, "-c", f"import os, sys\n{code}"],
            cwd=tmp_path,
            env=environment | variables,
            capture_output=True,
            text=True,
        )
        return (done.stdout + done.stderr).strip()

    return run


def test_the_installed_dgl_loads_in_silence_and_leaves_no_trace(run, tmp_path):
    code = """
import owleye._dgl
graphbolt = sys.modules.get("dgl.graphbolt")
print("DGLBACKEND" in os.environ, graphbolt is None or hasattr(graphbolt, "ItemSet"))
"""
    # Python 3.12 warns of a docstring in DGL, if the installer has not compiled it.
    assert run(code, PYTHONWARNINGS="ignore::SyntaxWarning") == "False True"
    assert not (tmp_path / "home" / ".dgl").exists()


@pytest.mark.parametrize("imports", ["owleye._dgl, dgl.graphbolt", "dgl.graphbolt, owleye._dgl"])
def test_a_working_graphbolt_is_loaded_once_and_as_usual(run, imports):
    code = f"import {imports}; print(dgl.graphbolt.works, type(dgl.graphbolt.__spec__.loader).__name__)"
    assert run(code, "print('loaded'); works = True", DGLBACKEND="pytorch") == "loaded\nTrue SourceFileLoader"


@pytest.mark.parametrize("error", FAILURES)
def test_a_broken_graphbolt_fails_only_for_those_who_ask_for_it(run, error):
    code = """
from owleye._dgl import dgl
print(dgl.backend_name, hasattr(dgl, "graphbolt"), "dgl.graphbolt" in sys.modules)
import dgl.graphbolt
"""
    first, *_, last = run(code, FAILURES[error]).splitlines()
    assert first == "pytorch False False" and last.startswith(error)


@pytest.mark.parametrize("variables", [{}, {"DGLBACKEND": "pytorch"}])
@pytest.mark.parametrize("graphbolt", ["", FAILURES["FileNotFoundError"]])
def test_the_environment_and_the_import_system_are_as_before(run, graphbolt, variables):
    code = f"before = {STATE}; import owleye._dgl; print(before == ({STATE}))"
    assert run(code, graphbolt, **variables) == "True"


def test_another_failure_of_dgl_is_raised_and_leaves_no_trace(run):
    code = f"""
before = {STATE}
try:
    import owleye._dgl
except OSError as error:
    print(error, before == ({STATE}), "dgl.graphbolt" in sys.modules)
"""
    distributed = "from . import graphbolt; raise OSError('no libdgl')"
    assert run(code, FAILURES["FileNotFoundError"], distributed) == "no libdgl True False"


def test_another_back_end_is_refused_and_not_overruled(run):
    last = run("import owleye._dgl", "", DGLBACKEND="tensorflow").splitlines()[-1]
    assert last.startswith("ImportError") and "not tensorflow: set DGLBACKEND=pytorch" in last
