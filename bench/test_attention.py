"""Times the fused kernel against its baselines. conftest.py prints the ratios."""

import pytest
from pytest_benchmark.utils import load_timer

from bench.attention_cases import CASES, DEVICE
from bench.peak_memory import peak_megabytes

SECONDS = 2  # for each case, unless the fewest rounds take longer
FEWEST_ROUNDS = 3


@pytest.mark.parametrize("case", CASES, ids=str)
def test_attention(benchmark, pytestconfig, case):
    clock = load_timer(pytestconfig.getoption("benchmark_timer")).target
    methods = case.methods()
    fused = methods["fused"]
    for _ in range(1 if DEVICE == "cpu" else 2):  # on a GPU the first round compiles
        start = clock()
        for call in methods.values():
            call()
    rounds = max(FEWEST_ROUNDS, int(SECONDS / (clock() - start)))
    seconds = {name: [] for name in methods if name != "fused"}

    def time_baselines():
        """Runs before each round of the kernel, so that all methods meet the same noise."""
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
