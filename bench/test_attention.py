"""Times the fused kernel against its baselines. conftest.py prints the ratios."""

from functools import partial
from itertools import count

import pytest
import torch
from pytest_benchmark.utils import load_timer

from bench.attention_cases import CASES, DEVICE
from bench.matrix_product import gflops, numpy_product, operands
from bench.peak_memory import peak_megabytes

SECONDS = 2  # for each case, unless the fewest rounds take longer
FEWEST_ROUNDS = 5


@pytest.fixture(scope="module")
def products():
    """For each library that runs on the device, a function that times its float32 matrix product."""

    def multiply(left, right, out):
        torch.mm(left, right, out=out)
        if DEVICE == "cuda":
            torch.cuda.synchronize()

    tensors = [[torch.from_numpy(array).to(DEVICE) for array in arrays] for arrays in operands()]
    timers = {"torch": partial(gflops, multiply, tensors)}
    with numpy_product(torch.get_num_threads()) as measure:
        yield {"numpy": measure, **timers} if DEVICE == "cpu" else timers


@pytest.mark.parametrize("case", CASES, ids=str)
def test_attention(benchmark, pytestconfig, products, case):
    clock = load_timer(pytestconfig.getoption("benchmark_timer")).target
    methods = case.methods()
    fused = methods["fused"]
    for _ in range(1 if DEVICE == "cpu" else 2):  # on a GPU the first round compiles
        start = clock()
        for call in methods.values():
            call()
    rounds = max(FEWEST_ROUNDS, int(SECONDS / (clock() - start)))
    seconds = {name: [] for name in methods if name != "fused"}
    speeds = {name: [] for name in products if case.flops}
    done = count()

    def time_baselines():
        """Runs before each round of the kernel, so that all methods meet the same noise."""
        if next(done) % (rounds // FEWEST_ROUNDS) == 0:  # a product takes far longer than a small case
            for name, samples in speeds.items():
                samples.append(products[name]())
        for name, times in seconds.items():
            began = clock()
            methods[name]()
            times.append(clock() - began)

    benchmark.pedantic(fused, setup=time_baselines, rounds=rounds)
    if benchmark.disabled:
        return
    benchmark.extra_info.update(
        case=str(case),
        seconds={"fused": benchmark.stats["min"], **{name: min(times) for name, times in seconds.items()}},
        peak_megabytes={name: peak_megabytes(call, DEVICE) for name, call in methods.items()},
    )
    if case.flops:
        benchmark.extra_info["gflops"] = {
            "fused": 1e-9 * case.flops / benchmark.stats["min"],
            **{name: max(samples) for name, samples in speeds.items()},
        }
