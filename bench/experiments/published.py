"""The figures printed in "OwlEye: Zero-Shot Learner for Cross-Domain Graph Data Anomaly Detection".

`published.csv` holds them by table, as printed. The paper's averages are left out: a mean must be
taken over the graphs that were run here.
"""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    mean: float
    spread: float | None = None


def published(table: int, row: str, metric: str) -> dict[str, Figure]:
    """One row of one of the paper's tables, by graph."""
    return _rows()[table, row, metric]


@cache
def _rows() -> dict[tuple[int, str, str], dict[str, Figure]]:
    with open(Path(__file__).with_suffix(".csv"), encoding="utf-8", newline="") as file:
        header, *lines = csv.reader(file)
    return {
        (int(table), row, metric): {
            graph: Figure(*map(float, cell.split("±")))
            for graph, cell in zip(header[3:], cells, strict=True)
            if cell
        }
        for table, row, metric, *cells in lines
    }
