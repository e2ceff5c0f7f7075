"""The C code runs on PyTorch's threads. `make wheel` runs this file alone, on the installed wheel."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

import owleye

PACKAGE = Path(owleye.__file__).parent
BINDING = re.compile(r"binding file (.+) \[\d+\] to (.+) \[\d+\]: normal symbol `(?:GOMP|omp)_")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads the log of glibc's loader")
def test_every_extension_calls_the_openmp_runtime_that_pytorch_calls():
    code = "import ctypes, sys; from owleye import read_graph, OwlEye; [*map(ctypes.CDLL, sys.argv[1:])]"
    log = subprocess.run(
        [sys.executable, "-c", code, *PACKAGE.rglob("*.so")],
        cwd=PACKAGE.parent,
        env=os.environ | {"LD_DEBUG": "bindings", "LD_BIND_NOW": "1"},
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    bindings = {(Path(caller), Path(runtime).resolve()) for caller, runtime in BINDING.findall(log)}
    ours = {runtime for caller, runtime in bindings if caller.resolve().is_relative_to(PACKAGE.resolve())}
    if not ours and not os.environ.get("OWLEYE_OPENMP"):
        pytest.skip("built without OpenMP")
    assert len(ours) == 1
    assert ours == {runtime for caller, runtime in bindings if caller.name == "libtorch_cpu.so"}
