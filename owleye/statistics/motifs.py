"""Triangles and squares, counted with bounded work around hubs.

Nodes must be numbered by rising degree. A cut list then keeps a node's least connected neighbours,
which are the ones that say most about it.
"""

import ctypes
from typing import Any

import numpy as np

from owleye import memory
from owleye.arrays import lists, threads
from owleye.arrays.compiled import Bytes, Floats, Hashes, Ints, compiled
from owleye.arrays.operations import is_partitioned, operation
from owleye.statistics.messages import Adjacency

# motifs.c is written for these three.
MAX_LATER_NEIGHBOURS = 128  # triangle work is at most this many steps an edge
MAX_WALKED_NEIGHBOURS = 24  # square work is at most this squared a node
CHANNELS = 4  # weightings counted in one pass

BYTES_PER_EDGE = 110  # that lies in a triangle, with its weights


class Edges:
    """Each edge once, from its less connected end. Node i's are `starts[i]` to `starts[i + 1]`.

    If only so many edges are `own`, the others do no more than close the triangles that begin with those.
    """

    def __init__(self, starts: np.ndarray, heads: np.ndarray, own: int | None = None) -> None:
        self.count, self.starts, self.heads = lists.count_of(starts), starts, heads
        self.tails, self.own = lists.owners_of(starts), own
        self.head_starts, self._by_head = lists.grouped(heads[:own], self.count)
        self.degree = (np.diff(starts) + np.diff(self.head_starts)).astype(np.float32)

    @property
    def is_partitioned(self) -> bool:
        return is_partitioned(self.heads)

    @classmethod
    def of(cls, adjacency: Adjacency) -> "Edges":
        starts, earlier = adjacency.starts, earlier_neighbours(adjacency)
        kept = np.minimum(adjacency.degree - earlier, MAX_LATER_NEIGHBOURS)
        return cls(*lists.slices(adjacency.nodes, starts[:-1] + earlier, kept))

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each node's sum over its edges."""
        values = values.astype(np.float32, copy=False)
        sums = lists.sums(self.starts, values), lists.sums(self.head_starts, values, self._by_head)
        return threads.rowwise(np.add, *sums)

    def largest(self, values: np.ndarray) -> np.ndarray:
        """Each node's largest value on its edges, and NaN where it has none."""
        return np.fmax(
            lists.largest(self.starts, values), lists.largest(self.head_starts, values, self._by_head)
        )

    @classmethod
    def from_param(cls, edges: "Edges") -> Any:
        """As the compiled loops take it."""
        arrays = edges.starts, edges.tails, edges.heads, edges.head_starts, edges._by_head
        return _Edges((ctypes.c_void_p * 5)(*(each.ctypes.data for each in arrays)))


class _Edges(ctypes.Structure):
    _fields_ = (("arrays", ctypes.c_void_p * 5),)


@operation
def earlier_neighbours(adjacency: Adjacency) -> np.ndarray:
    """How many of each node's have a lower number."""
    starts, earlier = adjacency.starts, np.empty(len(adjacency), np.int32)
    threads.each(
        lambda nodes: _count_earlier(nodes, starts, adjacency.nodes, earlier), threads.list_chunks(starts)
    )
    return earlier


class Triangles:
    """They are found once, and then weighted many times. `edges` are the ones that lie in any."""

    def __init__(self, every: Edges) -> None:
        closed = np.zeros(len(every.heads), np.uint8)
        marks = threads.PerThread(lambda: np.zeros(every.count, np.uint8))
        threads.each(lambda nodes: _flag_triangles(nodes, every, marks(), closed), _chunks(every))
        self.places = threads.where(np.asarray, closed.view(bool))  # of `edges`, among `every`
        memory.require(BYTES_PER_EDGE * len(self.places), f"the triangles on {len(self.places):,} edges")
        counts = lists.counted(threads.take(every.tails, self.places), every.count)
        own = None if every.own is None else int(self.places.searchsorted(every.own))
        self.edges = edges = Edges(lists.starts_of(counts), threads.take(every.heads, self.places), own)
        self._closers = np.zeros((len(self.places), 4), np.uint64)
        threads.each(lambda nodes: _list_triangles(nodes, edges, marks(), self._closers), _chunks(edges))

    def support(self, weights: np.ndarray) -> np.ndarray:
        """[edges, CHANNELS]: over each edge's triangles, the summed product of the other edges' weights."""
        weights = np.ascontiguousarray(weights, np.float32).reshape(len(self.places), CHANNELS)
        out, edges = np.empty_like(weights), self.edges
        threads.each(lambda nodes: _add_support(nodes, edges, self._closers, weights, out), _chunks(edges))
        return out


@operation
def triangles_of(edges: Edges) -> Triangles:
    return Triangles(edges)


def _chunks(edges: Edges) -> list[slice]:
    return threads.list_chunks(edges.starts + edges.head_starts)


def two_step_walks(adjacency: Adjacency) -> np.ndarray:
    """[3, nodes]: two-step walks, the squares that they close, and the most that end at one node."""
    lengths = np.minimum(adjacency.degree, MAX_WALKED_NEIGHBOURS)
    return walks_along(*lists.slices(adjacency.nodes, adjacency.starts[:-1], lengths))


@operation
def walks_along(starts: np.ndarray, ends: np.ndarray, origins: slice | None = None) -> np.ndarray:
    """As `two_step_walks`, along lists that are cut already. Only the `origins` are filled in."""
    count, parts = len(starts) - 1, [origins] if origins else threads.list_chunks(starts)
    out, arrivals = np.empty((3, count), np.float32), threads.PerThread(lambda: np.zeros(count, np.uint8))
    threads.each(lambda nodes: _count_walks(nodes, starts, ends, count, arrivals(), out), parts)
    return out


@operation
def edge_dots(rows: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """The dot product of the rows at each edge's two ends."""
    out, given = np.empty(len(heads), np.float32), (tails, heads, rows.shape[1], rows)
    threads.each(lambda edges: _multiply_ends(edges, *given, out), threads.chunks(len(heads)))
    return out


@compiled
def _count_earlier(nodes: slice, starts: Ints, neighbours: Ints, earlier: Ints) -> None: ...
@compiled
def _flag_triangles(nodes: slice, edges: Edges, marks: Bytes, closed: Bytes) -> None: ...
@compiled
def _list_triangles(nodes: slice, edges: Edges, marks: Bytes, closers: Hashes) -> None: ...
@compiled
def _add_support(nodes: slice, edges: Edges, closers: Hashes, weights: Floats, support: Floats) -> None: ...
@compiled
def _count_walks(
    nodes: slice, starts: Ints, ends: Ints, count: int, arrivals: Bytes, out: Floats
) -> None: ...
@compiled
def _multiply_ends(edges: slice, tails: Ints, heads: Ints, width: int, rows: Floats, out: Floats) -> None: ...
