"""Times the fused kernel against its baselines. conftest.py prints the ratios."""

import time

import pytest

from bench.attention_cases import CASES, DEVICE
from bench.peak_memory import peak_megabytes

SECONDS = 3  # for each case, unless the fewest rounds take longer
FEWEST_ROUNDS = 4


@pytest.mark.parametrize("case", CASES, ids=str)
def test_attention(benchmark, case):
    methods = case.methods()
    fused = methods["fused"]
    start = 0.0
    for _ in range(1 if DEVICE == "cpu" else 2):  # on a GPU the first round compiles
        start = time.perf_counter()
        for call in methods.values():
            call()
    rounds = max(FEWEST_ROUNDS, int(SECONDS / (time.perf_counter() - start)))
    seconds = {name: [] for name in methods if name != "fused"}

    def time_baselines():
        """Runs before each round of the kernel, so that all methods meet the same noise."""
        for name, times in seconds.items():
            began = time.perf_counter()
            methods[name]()
            times.append(time.perf_counter() - began)

    benchmark.pedantic(fused, setup=time_baselines, rounds=rounds)
    if benchmark.disabled:
        return
    benchmark.extra_info.update(
        case=str(case),
        seconds={"fused": benchmark.stats["min"], **{name: min(times) for name, times in seconds.items()}},
        peak_megabytes={name: peak_megabytes(call, DEVICE) for name, call in methods.items()},
    )
