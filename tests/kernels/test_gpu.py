import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.kernels import formula
from tests.kernels.formula import assert_near, attend, make_inputs, with_gradients

pytest.importorskip("triton", reason="Triton exists for Linux only")

from owleye.kernels.gpu import launch
from owleye.kernels.gpu.tiles import NARROW, SPANS

# The limit of the smallest chips of these generations (sm_86, sm_89); an A100 has 163 KB, an H100 227.
SHARED_BYTES = 99 * 1024


def test_every_configuration_compiles_within_shared_memory_and_without_spills():
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "bench.kernel_resources", "--json", "--capability"]
    compilers = [
        subprocess.Popen(
            [*command, target], stdout=subprocess.PIPE, env=environment, cwd=Path(__file__).parents[2]
        )
        for target in ("80", "90")
    ]
    reports = [compiler.communicate()[0] for compiler in compilers]
    assert [compiler.returncode for compiler in compilers] == [0, 0]
    for usages in map(json.loads, reports):
        assert len(usages) == (len(NARROW) + 1) * (len(SPANS) + 5)
        assert [usage for usage in usages if usage["shared_bytes"] > SHARED_BYTES] == []
        assert [usage for usage in usages if usage["spilled_bytes"]] == []


def test_one_program_can_do_all_the_work(monkeypatch):
    monkeypatch.setattr(launch, "_programs", lambda device: 1)
    tensors = make_inputs(140, [20, 9], 5, 3)
    actual = with_gradients(lambda x: attend("triton", x, [20, 9], 0.2, 1.0), tensors)
    assert_near(actual, with_gradients(lambda x: formula.attention(*x, [20, 9], 0.2, 1.0), tensors))


def test_no_buffer_grows_with_queries_times_keys(monkeypatch):
    def largest_buffer(rows, size):
        elements = []

        def record(self, kernel, grid, **arguments):
            elements.extend(x.numel() for x in arguments.values() if isinstance(x, torch.Tensor))

        monkeypatch.setattr(launch.Launcher, "_run", record)
        with_gradients(lambda x: attend("triton", x, [size], 0.1, 1.0), make_inputs(rows, [size], 2, 2))
        return max(elements)

    assert largest_buffer(400_000, 4000) < 400_000 * 4000 / 20
