"""The generated graphs and logs. `python -m bench.scale.cases NAME FOLDER` writes one."""

import sys
from dataclasses import dataclass
from pathlib import Path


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
TENTH_OF = {"million": "tenth", "log": "log-tenth"}
# The command's time on these is its start-up.
TINY = {"tiny": Case(100, 1000, 32), "log-tiny": Case(100, 1000, 0, log=True)}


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


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    case = (CASES | TINY)[name]
    generate(case, case.file(Path(folder), name))
