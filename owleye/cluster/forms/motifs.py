"""Triangles and squares. A partition fetches the cut lists of its nodes' neighbours, and counts there."""

from operator import itemgetter
from typing import Any

import numpy as np

from owleye.arrays import lists, sorting
from owleye.cluster.exchange import whole
from owleye.cluster.forms.arrays import full
from owleye.cluster.forms.lists import Starts
from owleye.cluster.partitioned import Partitioned, apply, form_of
from owleye.cluster.runs import Runs, Share, in_shares, indices_in, renumbered
from owleye.cluster.workers import Blocks
from owleye.statistics import motifs
from owleye.statistics.motifs import MAX_LATER_NEIGHBOURS, MAX_WALKED_NEIGHBOURS, Edges, Triangles

Listed = tuple[np.ndarray, np.ndarray, np.ndarray, slice]  # first entries, lengths, nodes, and the own ones


class _Neighbourhoods:
    def __init__(self, starts: Starts, entries: Partitioned) -> None:
        def runs(own: np.ndarray, first: int) -> np.ndarray:
            return np.column_stack([own[:-1] + np.int64(first), np.diff(own)])

        self._starts, self._entries = starts, entries
        self._own = starts.of_lists(runs, starts.entries.firsts)
        self._theirs = self._own[entries]

    def of(self, share: Share) -> tuple[Blocks, Blocks]:
        """A share of each partition's nodes and their neighbours, `Listed`, and all those lists' entries."""

        def listed(
            starts: np.ndarray, first: int, entries: np.ndarray, own: np.ndarray, theirs: np.ndarray
        ) -> Listed:
            span = share.of_lists(starts)
            inside = slice(starts[span.start], starts[span.stop])
            nodes, places = sorting.numbered(np.r_[first + np.arange(span.start, span.stop), entries[inside]])
            runs = np.empty((len(nodes), 2), np.int64)
            runs[places] = np.concatenate([own[span], theirs[inside]])
            at = int(nodes.searchsorted(first + span.start))
            return runs[:, 0], runs[:, 1], nodes, slice(at, at + span.stop - span.start)

        starts, arrays = self._starts, (self._entries, self._own, self._theirs)
        wanted = starts.lists.workers.map(
            listed, starts.blocks, starts.lists.firsts, *(it.blocks for it in arrays)
        )
        return wanted, Runs(starts.entries, wanted, share, 4).fetch(self._entries.blocks)


def _local_lists(listed: Listed, fetched: tuple[np.ndarray]) -> tuple[np.ndarray, np.ndarray, slice]:
    """`starts, entries` with the nodes numbered from 0, and which of those are the partition's own."""
    _, counts, nodes, own = listed
    found, (owners, entries) = renumbered(nodes, *fetched)
    lengths, first = np.zeros(len(found), np.int32), int(owners[own.start]) if own.stop > own.start else 0
    lengths[owners] = counts
    return lists.starts_of(lengths), entries, slice(first, first + own.stop - own.start)


@form_of(motifs.walks_along)
def walks_along(starts: Starts, ends: Partitioned) -> list[Partitioned]:
    def walks(listed: Listed, fetched: tuple[np.ndarray]) -> np.ndarray:
        local, entries, own = _local_lists(listed, fetched)
        return motifs.walks_along(local, entries, own)[:, own].T

    around, workers = _Neighbourhoods(starts, ends), ends.workers
    shares = in_shares(lambda share: workers.map(walks, *around.of(share)), MAX_WALKED_NEIGHBOURS)
    return Partitioned(starts.lists, workers.map(whole, [*map(list, zip(*shares, strict=True))])).T


@form_of(motifs.triangles_of)
class PartitionedTriangles:
    """A triangle belongs to the partition of its first node, which keeps a copy of its third edge."""

    def __init__(self, every: Any) -> None:
        around, workers = _Neighbourhoods(every.starts, every.heads), every.heads.workers
        closed, shares = full(every.heads.length, False), []
        for found in in_shares(lambda share: workers.map(_closed, *around.of(share)), MAX_LATER_NEIGHBOURS):
            if len(places := Partitioned.of(workers, workers.map(itemgetter(0), found))):
                closed[places] = True
                shares.append((places, Partitioned(places.length, workers.map(itemgetter(1), found))))
        self.places: Any = np.flatnonzero(closed)
        numbers: Any = sorting.inverse(self.places, closed.length)
        self._shares = [(numbers[places], graphs) for places, graphs in shares]
        counts = lists.counted(every.tails[closed], every.count)
        self.edges = Edges(lists.starts_of(counts), every.heads[closed])

    def support(self, weights: Partitioned) -> Partitioned:
        def of_own(graph: tuple[np.ndarray, np.ndarray, int], own: np.ndarray) -> np.ndarray:
            return Triangles(Edges(*graph)).support(own)

        total = apply(np.zeros_like, weights, dtype=np.float32)
        for numbers, graphs in self._shares:
            total.change(np.add, numbers, apply(of_own, graphs, weights[numbers]))
        return total


def _closed(listed: Listed, fetched: tuple[np.ndarray]) -> tuple[np.ndarray, tuple[Any, ...]]:
    """The places of the edges in a share's triangles, and those as the arguments of `Edges`."""
    starts, heads, own = _local_lists(listed, fetched)
    found = Triangles(Edges(starts, heads, int(starts[own.stop])))  # the own nodes come first
    nodes, (tails, heads) = renumbered(found.edges.tails, found.edges.heads)
    graph = lists.starts_of(lists.counted(tails, len(nodes))), heads, found.edges.own
    return indices_in(*listed[:2])[found.places], graph
