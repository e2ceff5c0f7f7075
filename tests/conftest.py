import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real graphs, with `train/`, `test/` and `unlabelled/` in it."""
    folder = os.environ.get("OWLEYE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set OWLEYE_DATA to the folder of real graphs")
    return Path(folder)


# These import the library only when used: the kernels' tests must run without DGL.
@pytest.fixture(scope="session")
def planted():
    from owleye import synthetic

    return synthetic.generate(
        600, features="table", width=12, families=["clique", "inflated"], rate=0.06, seed=4
    )


@pytest.fixture
def shipped():
    from owleye import OwlEye

    return OwlEye.load()


@pytest.fixture(scope="session")
def paper_file(planted, tmp_path_factory):
    from owleye import OwlEye

    path = tmp_path_factory.mktemp("models") / "paper.safetensors"
    OwlEye("paper", width=8, patterns=30, steps=2).fit([planted.graph]).save(path)
    return path


@pytest.fixture(params=["default", "paper"])
def detector(request):
    """A fresh detector of each preset."""
    from owleye import OwlEye

    return OwlEye.load(request.getfixturevalue("paper_file") if request.param == "paper" else None)
