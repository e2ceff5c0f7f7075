"""The time of `Analysis.with_known`, against that of the first scoring.

    python -m bench.rescoring [CASE...] [--labels COUNT]

The cases are those of bench.scale. Each runs in a new process, which has not yet imported scikit-learn.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from bench.scale.cases import CASES, generate
from owleye import OwlEye, read_graph

CALLS = 6


def timed(path: Path, count: int) -> list[float]:
    """The seconds of the first scoring, of the import, and of each call. A fifth of its labels are 1."""
    detector, graph, rng = OwlEye.load(), read_graph(path), np.random.default_rng(0)
    times = [time.perf_counter()]
    analysis = detector.analyse(graph)
    times.append(time.perf_counter())
    for module in "sklearn.ensemble", "sklearn.linear_model":
        import_module(module)
    for _ in range(CALLS):
        times.append(time.perf_counter())
        nodes = rng.choice(graph.node_ids(), count, replace=False).tolist()
        analysis.with_known({node: int(at % 5 == 0) for at, node in enumerate(nodes)})
    return np.diff([*times, time.perf_counter()]).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=["tenth", "log-tenth"])
    parser.add_argument("--labels", type=int, default=100)
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print("| case | first scoring | import | first labels | later labels |")
    for name in given.cases:
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
            generate(CASES[name], path := CASES[name].file(Path(folder), name))
            scoring, imported, first, *later = process.submit(timed, path, given.labels).result()
        calls = (f"{seconds:.2f} s, {seconds / scoring:.0%}" for seconds in (first, np.median(later)))
        print(f"| {name} | {scoring:.2f} s | {imported:.2f} s | {' | '.join(calls)} |", flush=True)


if __name__ == "__main__":
    main()
