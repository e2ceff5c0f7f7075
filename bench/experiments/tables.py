"""A table of trials beside published figures, and its Markdown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bench.experiments.published import Figure
from bench.experiments.store import Measured
from bench.experiments.trials import Trial

PUBLISHED_DIGITS = 2
Results = Callable[[Trial], Sequence[Measured]]  # one for each seed


@dataclass(frozen=True)
class Row:
    """Both mappings are by column. A row without trials is quoted from the paper."""

    label: str
    trials: Mapping[str, Trial] = field(default_factory=dict)
    published: Mapping[str, Figure] = field(default_factory=dict)
    marks: Mapping[str, str] = field(default_factory=dict)
    reference: "Row | None" = None  # the row whose mean this one is compared with, seed by seed


@dataclass(frozen=True)
class Table:
    title: str
    metric: str
    columns: Sequence[str]
    rows: Sequence[Row]
    means: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a heading, and the columns under it
    notes: Sequence[str] = ()
    digits: int = 1


@dataclass(frozen=True, eq=False)
class Cell:
    ours: np.ndarray | None  # [seeds]
    published: Figure | None

    def __sub__(self, other: "Cell") -> "Cell":
        ours = None if self.ours is None or other.ours is None else self.ours - other.ours
        return Cell(
            ours, self.published and other.published and Figure(self.published.mean - other.published.mean)
        )

    def text(self, digits: int, sign: str = "") -> str:
        def show(mean: float, spread: float | None, digits: int) -> str:
            number = f"{round(mean, digits) + 0.0:{sign}.{digits}f}"  # the sum turns -0 into 0
            return number if spread is None else f"{number} ± {spread:.{digits}f}"

        theirs = self.published
        if self.ours is None:
            return show(theirs.mean, theirs.spread, PUBLISHED_DIGITS) if theirs else "-"
        ours = show(self.ours.mean(), self.ours.std(ddof=1) if len(self.ours) > 1 else None, digits)
        return f"{ours} ({show(theirs.mean, None, PUBLISHED_DIGITS)})" if theirs else ours


def markdown(table: Table, results: Results) -> str:
    def cell(row: Row, columns: Sequence[str]) -> Cell:
        """The mean over `columns`. A side that lacks one of them is left out, never averaged over fewer."""
        ours, theirs = None, None
        if all(column in row.trials for column in columns):
            ours = np.mean([[run[table.metric] for run in results(row.trials[at])] for at in columns], axis=0)
        if all(column in row.published for column in columns):
            figures = [row.published[column] for column in columns]
            theirs = (
                figures[0] if len(figures) == 1 else Figure(float(np.mean([each.mean for each in figures])))
            )
        return Cell(ours, theirs)

    groups = {column: [column] for column in table.columns} | {
        heading: list(columns) for heading, columns in table.means.items() if columns
    }
    compared = any(row.reference for row in table.rows)
    lines = [["", *groups, *["change in mean"] * compared]]
    lines.append(["---", *["---:"] * (len(lines[0]) - 1)])
    for row in table.rows:
        line = [row.label if row.trials else f"*{row.label}, quoted*"]
        for columns in groups.values():
            marks = "".join(sorted({row.marks.get(column, "") for column in columns}))
            line.append(f"{cell(row, columns).text(table.digits)} {marks}".strip())
        if row.reference:
            line.append((cell(row, table.columns) - cell(row.reference, table.columns)).text(2, "+"))
        lines.append(line + [""] * (len(lines[0]) - len(line)))
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([f"**{table.title}**", grid, *table.notes])
