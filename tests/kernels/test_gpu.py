import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

from owleye.kernels import logit_summary
from tests.kernels import formula
from tests.kernels.formula import assert_near, attend, device_for, make_inputs, with_gradients

pytest.importorskip("triton", reason="Triton exists for Linux only")

from owleye.kernels import gpu
from owleye.kernels.gpu import INTERPRETED, launch, threshold, tiling
from owleye.kernels.gpu.tiling import LARGE, LARGE_SHARED_BYTES, SMALL, SPANS, Hardware

H100 = Hardware(90, 227 * 1024)


@pytest.fixture(scope="module")
def compiled():
    """What each kernel needs, for a target of the small tiles and one of the large."""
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
    return [usage for report in reports for usage in json.loads(report)]


def test_every_configuration_compiles_within_shared_memory_and_without_spills(compiled):
    limits = {80: 64 * 1024, 90: LARGE_SHARED_BYTES}  # the small tiles also serve sm_75, which has 64 KB
    assert len(compiled) == (len(SMALL) + len(LARGE)) * (len(SPANS) + 5)
    assert [usage for usage in compiled if usage["shared_bytes"] > limits[usage["capability"]]] == []
    assert [usage for usage in compiled if usage["spilled_bytes"]] == []


def test_no_warp_repeats_the_products_of_another(compiled):
    costs = [cost for usage in compiled for cost in usage["costs"] if cost["loop"] != "select"]
    assert {cost["products"] for cost in costs} == {3}


def test_counting_takes_few_instructions_and_barriers(compiled):
    costs = [cost for x in compiled for cost in x["costs"] if cost["loop"] == "select" and x["span"] >= 256]
    comparing_and_adding = 2 * (1 << 14) / 32  # the least that the report's unit of logits can take
    assert max(cost["instructions"] for cost in costs) < 1.5 * comparing_and_adding
    assert max(cost["barriers"] for cost in costs) <= 3


@pytest.mark.skipif(not INTERPRETED, reason="only the interpreter's calls can be counted")
def test_interpolation_takes_fewer_passes_than_bisection(monkeypatch):
    tensors = make_inputs(256, [200], 32, 1, grid=None)
    counter = Mock(wraps=threshold._count_below)
    monkeypatch.setattr(threshold, "_count_below", counter)
    attend("triton", tensors, [200], 0.1, 100.0)
    assert 4 < counter.call_count <= 4 * 11  # 4 tiles; bisection needs 12 even for 8 rows at once


@pytest.mark.parametrize(
    ("capability", "shared_kb", "tilings"),
    [(75, 64, SMALL), (80, 163, SMALL), (89, 99, SMALL), (90, 227, LARGE), (120, 99, SMALL)],
)
def test_tiles_suit_the_device(monkeypatch, capability, shared_kb, tilings):
    driver = Mock()
    driver.active.utils.get_device_properties = {1: {"max_shared_mem": shared_kb * 1024}}.get
    monkeypatch.setattr("triton.runtime.driver", driver)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: divmod(capability, 10))
    monkeypatch.setattr(tiling, "read_hardware", tiling.read_hardware.__wrapped__)
    chosen = [tiling.choose_tiling(width, torch.device("cuda", 1)) for width in (1, 32, 33, 64, 65, 5000)]
    assert chosen == [each for each in tilings for _ in range(2)]


@pytest.mark.skipif(not INTERPRETED, reason="on a GPU, the other tests run the tiles that suit it")
@pytest.mark.parametrize(("rows", "key_width", "value_width"), [(70, 64, 40), (133, 70, 130)])
def test_the_large_tiles_give_the_same_values_and_gradients(monkeypatch, rows, key_width, value_width):
    monkeypatch.setattr(tiling, "read_hardware", lambda device: H100)
    sizes = [75, 3]
    tensors = make_inputs(rows, sizes, key_width, value_width, grid=1 / 16)

    def kernels(x):
        return torch.cat(
            [attend("triton", x, sizes, 0.3, 8.0), *logit_summary(*x[:2], sizes, backend="triton")], 1
        )

    def expected(x):
        return torch.cat([formula.attention(*x, sizes, 0.3, 8.0), *formula.summary(*x[:2], sizes)], 1)

    assert_near(with_gradients(kernels, tensors), with_gradients(expected, tensors))


def test_one_program_can_do_all_the_work(monkeypatch):
    monkeypatch.setattr(launch.Launcher, "_programs", lambda self: 1)
    tensors = make_inputs(140, [20, 9], 5, 3)
    actual = with_gradients(lambda x: attend("triton", x, [20, 9], 0.2, 1.0), tensors)
    assert_near(actual, with_gradients(lambda x: formula.attention(*x, [20, 9], 0.2, 1.0), tensors))


def test_no_buffer_grows_with_queries_times_keys(monkeypatch):
    def largest_buffer(rows, size):
        elements = []

        def record(self, kernel, grid, **arguments):
            elements.extend(x.numel() for x in arguments.values() if isinstance(x, torch.Tensor))

        monkeypatch.setattr(launch.Launcher, "_run", record)
        tensors = [tensor.to(device_for("triton")) for tensor in make_inputs(rows, [size], 2, 2)]
        with_gradients(lambda x: gpu.attention(*x, (size,), (size // 10,), 1.0).cpu(), tensors)
        return max(elements)

    assert largest_buffer(400_000, 4000) < 400_000 * 4000 / 20
