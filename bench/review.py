"""How long the server of `owleye review` takes to answer, on large graphs.

    python -m bench.review [CASE...] [--folder DIR]

The cases are those of bench.scale, and so is the folder. Each figure is the median of five calls.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.scale.cases import CASES, generate
from owleye import OwlEye, read_graph
from owleye.io.known_file import KnownFile
from owleye.review import Session

CALLS = 5


def seconds(call: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def figures(path: Path, known: Path) -> list[float]:
    graph, rng, began = read_graph(path), np.random.default_rng(0), time.perf_counter()
    session = Session(OwlEye.load().analyse(graph), KnownFile(known, graph))
    first, calls = time.perf_counter() - began, []
    for label, row in enumerate(session.queue(100)["nodes"][:CALLS]):
        anyone = str(rng.choice(graph.node_ids()))
        calls.append(
            [
                seconds(session.search, anyone),
                seconds(session.node, anyone, 300),
                seconds(session.change, [{"id": row["id"], "label": 1 - label % 2}]),
                seconds(session.queue, 100),
            ]
        )
    return [first, *np.median(calls, axis=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=["log-tenth", "log"])
    parser.add_argument("--folder", type=Path)
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print("| case | start | search | open a node | write a mark | rank again |")
    for name in given.cases:
        with tempfile.TemporaryDirectory() as scratch:
            if not (path := CASES[name].file(given.folder or Path(scratch), name)).exists():
                generate(CASES[name], path)
            cells = (f"{each:.2f} s" for each in figures(path, Path(scratch, "known.csv")))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
