"""The views of the statistics, the rows that they make, and the scores of those."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from owleye.cluster.forms.arrays import column_stack, full
from owleye.cluster.forms.lists import at_owners
from owleye.cluster.forms.sorting import largest_among_equal
from owleye.cluster.length import Length
from owleye.cluster.partitioned import Partitioned, apply, form_of
from owleye.models import scorer
from owleye.progress import track
from owleye.statistics import table, views
from owleye.statistics.profile import Profiler
from owleye.statistics.table import NodeTable, Tabulator


@form_of(table.checked_tables)
def checked_tables(tabulator: Tabulator, graph: Any, seed: int) -> list[NodeTable]:
    """No one machine's memory is the limit."""
    if not isinstance(tabulator, Profiler):
        raise ValueError("the paper preset needs the whole graph at once, and cannot run on a cluster")
    return tabulator.tables(graph, seed)


@form_of(views.empty_views)
def empty_views(statistics: int, nodes: Length) -> list[list[Partitioned]]:
    blank = full(nodes, np.nan, np.float16).blocks
    return [[Partitioned(nodes, blank), Partitioned(nodes, blank)] for _ in range(statistics)]


@form_of(views.node_rows)
def node_rows(normalised: list[list[Any]], adjacency: Any, places: Partitioned, count: Length) -> Partitioned:
    def halved(means: np.ndarray) -> np.ndarray:
        return torch.from_numpy(means).half().numpy()

    def in_order(rows: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        return rows[1][rows[0].argsort()]

    listed, parts = places >= 0, []
    for _ in track(range(0, len(normalised), views.BLOCK), "Comparing neighbours"):
        ranks, z_scores = map(column_stack, zip(*normalised[: views.BLOCK], strict=True))
        del normalised[: views.BLOCK]
        own = np.stack([ranks, z_scores, apply(halved, adjacency.mean(np.nan_to_num(ranks)))], axis=1)
        pieces, _ = at_owners(count, places[listed], own[listed])
        parts.append(Partitioned(count, count.workers.map(in_order, pieces)))
    if not parts:
        return Partitioned(
            count, count.workers.map(lambda size: np.zeros((size, 0), np.float16), count.sizes)
        )
    return apply(
        lambda own: (rows := np.concatenate(own, axis=2)).reshape(len(rows), 3 * rows.shape[2]), parts
    )


@form_of(scorer.once_for_equal)
def once_for_equal(hashes: Partitioned, score: Callable[..., np.ndarray], rows: NodeTable) -> Partitioned:
    """Equal rows in different partitions could be rounded differently."""
    scores: Any = rows.by_parts(lambda part, own: scorer.once_for_equal(own, score, part), hashes)  # type: ignore[arg-type]
    return largest_among_equal(hashes, scores)
