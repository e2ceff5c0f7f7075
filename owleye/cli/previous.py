"""The option `--previous`, which `score` and `review` share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from owleye.analysis import Analysis
    from owleye.io.score_table import ScoreTable

PreviousPath = Annotated[
    Path | None, Option("--previous", help="An earlier table of scores, to show which flagged nodes are new.")
]


def is_replaced(previous: Path | None, output: Path | None) -> bool:
    """Whether today's table takes the place of the earlier one, which is read first."""
    return bool(previous and output and os.path.realpath(previous) == os.path.realpath(output))


def read_previous(
    path: Path | None, may_be_missing: bool = False, on_cluster: bool = False
) -> "ScoreTable | Path | None":
    """A table that this run is about to write is missing on the first day. Any other may be a slip."""
    if path is None:
        return None
    from owleye.io.score_table import ScoreTable, read_scores
    from owleye.progress import working

    if may_be_missing and not (any(path.iterdir()) if path.is_dir() else path.exists()):
        return ScoreTable.empty(str(path))
    if on_cluster:  # whose workers read it
        return path
    with working("Reading the previous scores"):
        return read_scores(path)


def previous_summary(analysis: "Analysis", contamination: float) -> list[str]:
    if (previous := analysis.previous) is None:
        return []
    changes, flagged = analysis.changes(contamination), analysis.flags(contamination).sum()
    if not len(previous.ranks):
        return [f"  no earlier scores in {previous.name}, so all {flagged:,} flagged nodes are new"]
    ranks, new = changes["previous_rank"], changes["new"]
    line = f"  new since {previous.name}: {new.sum():,} of {flagged:,} flagged nodes"
    if unranked := (new & (ranks == 0)).sum():
        line += f", of which {unranked:,} had no rank"
    if (ranks == analysis.ranks).all():
        line += "; no rank has changed, as if the same data were scored again"
    return [line]
