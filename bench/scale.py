"""Time and peak memory of the whole `owleye score` command on large graphs.

    python -m bench.scale [CASE...] [--folder DIR]

Each graph is generated once, as a DGL binary or a Parquet log, and scored in a process of its own.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

STAGES = ("start", "read", "profile", "attention", "reasons", "write")


@dataclass(frozen=True)
class Case:
    nodes: int
    edges: int
    width: int
    words: int = 0  # entries in a row, if the features are sparse
    star: bool = False
    log: bool = False  # the edges are events with a time and an amount, in a Parquet file

    def file(self, folder: Path, name: str) -> Path:
        return folder / f"{name}.{'parquet' if self.log else 'bin'}"


CASES = {
    "tenth": Case(100_000, 1_000_000, 32),
    "million": Case(1_000_000, 10_000_000, 32),
    "star": Case(1_000_001, 1_000_000, 32, star=True),
    "sparse": Case(200_000, 2_000_000, 50_000, words=50),
    "t-social": Case(5_800_000, 73_000_000, 10),
    "log-tenth": Case(100_000, 1_000_000, 0, log=True),
    "log": Case(1_000_000, 10_000_000, 0, log=True),
}


def generate(case: Case, path: Path) -> None:
    import numpy as np
    import pandas as pd
    import scipy.sparse as sp

    import owleye

    rng = np.random.default_rng(0)
    if case.star:
        ends = np.zeros(case.edges, np.int32), np.arange(1, case.nodes, dtype=np.int32)
    else:  # a power law of exponent 2.5, with the hubs scattered among the node numbers
        numbers = rng.permutation(case.nodes).astype(np.int32)
        ends = [numbers[(rng.random(case.edges) ** 3 * case.nodes).astype(np.int32)] for _ in range(2)]
    if case.log:
        times, amounts = rng.integers(90 * 86_400, size=case.edges), rng.lognormal(4, 1, case.edges).round(2)
        return pd.DataFrame(
            {"payer": ends[0], "payee": ends[1], "time": times, "amount": amounts}
        ).to_parquet(path)
    if case.words:
        words = (rng.random(case.nodes * case.words) ** 2 * case.width).astype(np.int32)
        entries = np.ones(len(words), np.float32), words, np.arange(case.nodes + 1) * case.words
        features = sp.csr_matrix(entries, shape=(case.nodes, case.width))
    else:
        features = np.exp(rng.standard_normal((case.nodes, case.width), np.float32))
    owleye.write_graph(owleye.Graph.from_edges(*ends, case.nodes, features), path)


def score(path: Path) -> None:
    """Run the command with a clock around each stage, and print the figures as JSON."""
    from owleye import analysis, cli, detector, io

    seconds: Counter[str] = Counter()

    def clock(owner: Any, name: str, stage: str) -> None:
        function: Callable[..., Any] = getattr(owner, name)

        @wraps(function)
        def timed(*arguments: Any, **options: Any) -> Any:
            began = time.perf_counter()
            result = function(*arguments, **options)
            seconds[stage] += time.perf_counter() - began
            return result

        setattr(owner, name, timed)

    clock(io, "read_graph", "read")
    clock(analysis, "checked_tables", "profile")
    clock(detector, "analyse", "attention")
    clock(analysis.Analysis, "columns", "reasons")
    clock(io, "write_scores", "write")
    cli.app(["score", str(path), "-o", str(path.with_suffix(".csv"))], standalone_mode=False)
    seconds["attention"] -= seconds["profile"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"peak": peak, **seconds}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; default: all")
    parser.add_argument("--folder", type=Path, help="keep the graphs here for the next run")
    parser.add_argument("--step", choices=["generate", "score"], help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    if given.step:
        path = CASES[given.cases[0]].file(given.folder, given.cases[0])
        return generate(CASES[given.cases[0]], path) if given.step == "generate" else score(path)

    with tempfile.TemporaryDirectory() as scratch:
        folder = given.folder or Path(scratch)
        folder.mkdir(exist_ok=True)
        print("| case | seconds | nodes a second | peak GB | " + " | ".join(STAGES) + " |")
        for name in given.cases or CASES:
            step = [sys.executable, "-m", "bench.scale", name, "--folder", str(folder), "--step"]
            if not CASES[name].file(folder, name).exists():
                subprocess.run([*step, "generate"], check=True)
            began = time.perf_counter()
            figures = json.loads(subprocess.check_output([*step, "score"]))
            total = time.perf_counter() - began
            figures["start"] = total - sum(figures[stage] for stage in STAGES[1:])
            cells = [
                name,
                f"{total:.1f}",
                f"{CASES[name].nodes / total:,.0f}",
                f"{figures['peak'] / 1e9:.2f}",
            ]
            cells += [f"{figures[stage] / total:.0%}" for stage in STAGES]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
