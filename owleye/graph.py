"""The checked, frozen graph that every later step takes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from owleye import memory
from owleye._dgl import dgl

UNLABELLED = -1
MAX_COUNT = 2**31 - 1  # of nodes, and of edges counted both ways: DGL holds them as int32
_CHUNK = 1 << 20


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An undirected graph without self loops or repeated edges, and what is known about its nodes.

    The constructor checks each part and brings it to the form given below. It never changes its
    arguments, and shares their memory where they have that form already.

    >>> graph = Graph.from_edges([0, 1, 1], [1, 0, 1], 3, ids=["a", "b", "c"])
    >>> graph.num_edges, graph.locate(["c", "a"]).tolist()
    (1, [2, 0])
    """

    dgl: Any  # a dgl.DGLGraph with every edge stored both ways as int32 CSC, and no ndata
    features: np.ndarray | sp.csr_matrix  # [nodes, columns] finite float32; there may be no columns
    labels: np.ndarray | None = None  # [nodes] int8: 1 anomalous, 0 normal, UNLABELLED
    ids: np.ndarray | None = None  # [nodes] the user's names for the nodes: integers, or objects
    columns: tuple[str, ...] | None = None
    name: str = "graph"
    notes: tuple[str, ...] = ()  # what the reader used, and how
    # `dataclasses.replace` hands this on, so the large parts that it leaves alone are not checked again.
    _checked: dict[str, Any] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        def settle(name: str, check: Any) -> None:
            value = getattr(self, name)
            if name not in self._checked or self._checked[name] is not value:
                object.__setattr__(self, name, check(value))

        settle("dgl", _checked_structure)
        nodes = self.num_nodes
        settle("features", lambda features: _checked_features(features, nodes))
        settle("ids", _checked_ids)
        settle("labels", lambda labels: None if labels is None else checked_labels(labels, nodes))
        settle("columns", lambda columns: None if columns is None else tuple(map(str, columns)))
        settle("notes", tuple)
        rows, width = self.features.shape
        if rows != nodes:
            raise ValueError(f"the features have {rows:,} rows, but the graph has {nodes:,} nodes")
        if self.ids is not None and len(self.ids) != nodes:
            raise ValueError(f"there are {len(self.ids):,} node ids for {nodes:,} nodes")
        if self.columns is not None and len(self.columns) != width:
            raise ValueError(f"there are {len(self.columns):,} column names for {width:,} feature columns")
        object.__setattr__(self, "_checked", {"dgl": self.dgl, "features": self.features, "ids": self.ids})

    @classmethod
    def from_edges(
        cls, sources: Any, targets: Any, nodes: int, features: Any = None, labels: Any = None, **names: Any
    ) -> "Graph":
        """Build a graph from node indices. Directions, repeats and self loops are ignored."""
        structure = _undirected(sources, targets, nodes)
        return cls(structure, features, labels, **names, _checked={"dgl": structure})

    @classmethod
    def from_adjacency(
        cls, adjacency: Any, features: Any = None, labels: Any = None, **names: Any
    ) -> "Graph":
        """Build a graph from a scipy adjacency matrix, whose weights and directions are ignored."""
        return cls.from_edges(*adjacency_edges(adjacency), features, labels, **names)

    def __repr__(self) -> str:
        sizes = f"{self.num_nodes:,} nodes, {self.num_edges:,} edges, {self.features.shape[1]:,} features"
        return f"Graph({self.name!r}, {sizes})"

    @property
    def num_nodes(self) -> int:
        return int(self.dgl.num_nodes())

    @property
    def num_edges(self) -> int:
        """Each undirected edge counts once."""
        return int(self.dgl.num_edges()) // 2

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """`starts, nodes`, not copied: `nodes[starts[i]:starts[i + 1]]` are i's neighbours, ascending."""
        starts, nodes, _ = self.dgl.adj_tensors("csc")
        return starts.numpy(), nodes.numpy()

    def adjacency(self) -> sp.csr_matrix:
        """The edges as a symmetric boolean matrix."""
        starts, nodes = self.neighbours()
        return sp.csr_matrix((np.ones(len(nodes), bool), nodes, starts), shape=(self.num_nodes,) * 2)

    def node_ids(self) -> np.ndarray:
        """The user's names for the nodes, else their indices."""
        return np.arange(self.num_nodes) if self.ids is None else self.ids

    def find(self, nodes: Iterable[Any]) -> np.ndarray:
        """The index of each named node, or -1. Names are compared as text: "17" and 17 are one node."""
        if isinstance(nodes, np.ndarray | torch.Tensor):
            nodes = nodes.tolist()
        names = [str(node.item() if isinstance(node, torch.Tensor) else node) for node in nodes]
        if self.ids is None:
            count = self.num_nodes
            numbers = (int(name) if name.isdecimal() and len(name) < 11 else -1 for name in names)
            indices = [i if i < count and str(i) == n else -1 for i, n in zip(numbers, names, strict=True)]
        else:
            wanted = set(names)
            places = {name: i for i, name in enumerate(map(str, self.ids.tolist())) if name in wanted}
            indices = [places.get(name, -1) for name in names]
        return np.array(indices, dtype=np.int64)

    def locate(self, nodes: Iterable[Any]) -> np.ndarray:
        """The index of each named node. A name that the graph lacks is a `ValueError`."""
        nodes = nodes.tolist() if isinstance(nodes, np.ndarray | torch.Tensor) else nodes
        names = [nodes] if isinstance(nodes, str) or not isinstance(nodes, Iterable) else list(nodes)
        indices = self.find(names)
        missing = np.flatnonzero(indices < 0)
        if len(missing):
            shown = ", ".join(repr(str(names[i])) for i in missing[:5])
            more = f" and {len(missing) - 5:,} more" if len(missing) > 5 else ""
            hint = f"; its nodes are numbered 0 to {self.num_nodes - 1}" if self.ids is None else ""
            raise ValueError(f"{self.name} has no node {shown}{more}{hint}")
        return indices

    def subgraph(self, indices: Any) -> "Graph":
        """The nodes at `indices`, in that order, with the edges among them. They keep their names."""
        chosen = _checked_indices(indices, self.num_nodes, "the subgraph")
        if len(np.unique(chosen)) < len(chosen):
            raise ValueError("the subgraph names a node twice")
        return Graph.from_adjacency(
            self.adjacency()[chosen][:, chosen],
            self.features[chosen],
            None if self.labels is None else self.labels[chosen],
            ids=self.node_ids()[chosen],
            columns=self.columns,
            name=self.name,
        )


def as_array(values: Any) -> Any:
    """A numpy array or scipy matrix with the values of any array, tensor or matrix."""
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        if values.is_floating_point() and values.dtype != torch.float64:
            values = values.float()
        if values.layout == torch.strided:
            return values.numpy()
        entries = values.to_sparse_coo().coalesce()
        return sp.coo_matrix((entries.values().numpy(), entries.indices().numpy()), shape=entries.shape)
    return values if sp.issparse(values) else np.asarray(values)


def require_room(nodes: int, edges: int) -> None:
    """Refuse a graph whose structure cannot be built."""
    memory.require(48 * nodes + 32 * edges, f"a graph of {nodes:,} nodes and {edges:,} edges")
    if nodes > MAX_COUNT:
        raise ValueError(f"the graph has {nodes:,} nodes; the limit is {MAX_COUNT:,}")


def adjacency_edges(adjacency: Any) -> tuple[np.ndarray, np.ndarray, int]:
    """`sources, targets, nodes` for the entries of a square matrix that are not zero."""
    matrix = as_array(adjacency)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"an adjacency matrix must be square, and this has the shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"an adjacency matrix must hold real numbers, not {matrix.dtype}")
    if sp.issparse(matrix):
        entries = _sound(matrix).tocoo()
        sources, targets, weights = entries.row, entries.col, entries.data
    else:
        sources, targets = matrix.nonzero()
        weights = matrix[sources, targets]
    if np.isnan(weights).any():
        raise ValueError("the adjacency matrix holds NaN")
    if not weights.all():
        sources, targets = sources[weights != 0], targets[weights != 0]
    return sources, targets, matrix.shape[0]


def checked_labels(labels: Any, nodes: int) -> np.ndarray:
    """Labels as int8, from a row or column of 1, 0 and, for the unlabelled, -1 or NaN."""
    values = as_array(labels)
    if values.shape not in {(nodes,), (nodes, 1), (1, nodes)}:
        raise ValueError(f"the labels have the shape {values.shape}, but the graph has {nodes:,} nodes")
    values = (values.toarray() if sp.issparse(values) else values).ravel()
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), UNLABELLED, values)
    if values.dtype.kind not in "biuf" or not ((values == 0) | (values == 1) | (values == UNLABELLED)).all():
        raise ValueError("labels must be 1 (anomalous), 0 (normal) or -1 (unlabelled)")
    return values.astype(np.int8, copy=False)


def _checked_structure(structure: Any) -> Any:
    if not isinstance(structure, dgl.DGLGraph) or not structure.is_homogeneous:
        raise ValueError("Graph takes a DGL graph with one node type and one relation; see owleye.as_graph")
    sources, targets = structure.edges()
    return _undirected(sources, targets, structure.num_nodes())


def _checked_indices(indices: Any, nodes: int, owner: str) -> np.ndarray:
    values = as_array(indices)
    if values.ndim != 1:
        raise ValueError(f"{owner} needs a flat list of node indices, not the shape {values.shape}")
    if not len(values):
        return values.astype(np.int64)
    if values.dtype.kind not in "iuf" or (values.dtype.kind == "f" and (values != np.floor(values)).any()):
        raise ValueError(f"{owner} needs whole numbers as node indices")
    for extreme in (values.min().item(), values.max().item()):
        if not 0 <= extreme < nodes:
            raise ValueError(f"{owner} names node {extreme}, out of range for a graph of {nodes:,} nodes")
    return values if values.dtype.kind == "i" else values.astype(np.int64)


def _undirected(sources: Any, targets: Any, nodes: int) -> Any:
    if nodes < 1:
        raise ValueError("the graph has no nodes")
    sources, targets = (_checked_indices(ends, nodes, "an edge") for ends in (sources, targets))
    if len(sources) != len(targets):
        raise ValueError(f"the edges have {len(sources):,} sources but {len(targets):,} targets")
    require_room(nodes, len(sources))

    # With an edge packed into one integer, a sort in place orders rows and neighbours and exposes repeats.
    keys = np.empty(2 * len(sources), np.int64)
    filled = 0
    for start in range(0, len(sources), _CHUNK):
        one, other = (ends[start : start + _CHUNK].astype(np.int64) for ends in (sources, targets))
        apart = one != other
        one, other = one[apart], other[apart]
        for packed in (one << 32 | other, other << 32 | one):
            keys[filled : filled + len(packed)] = packed
            filled += len(packed)
    keys = keys[:filled]
    keys.sort()
    kept = min(1, filled)
    for start in range(1, filled, _CHUNK):
        block = keys[start - 1 : start + _CHUNK]
        fresh = block[1:][block[1:] != block[:-1]]
        keys[kept : kept + len(fresh)] = fresh
        kept += len(fresh)
    if kept > MAX_COUNT:
        raise ValueError(f"the graph has {kept // 2:,} edges; the limit is {MAX_COUNT // 2:,}")
    keys = keys[:kept]

    starts = np.searchsorted(keys, np.arange(nodes + 1, dtype=np.int64) << 32).astype(np.int32)
    arrays = torch.from_numpy(starts), torch.from_numpy(keys.astype(np.int32))  # the cast keeps the low half
    return dgl.graph(("csc", (*arrays, torch.empty(0, dtype=torch.int32))), num_nodes=nodes)


def _sound(matrix: Any) -> Any:
    """scipy trusts the indices of a compressed matrix, and writes out of bounds when they are wrong."""
    if matrix.format in ("csr", "csc"):
        starts, indices = matrix.indptr, matrix.indices[: matrix.indptr[-1]]
        if (starts[1:] < starts[:-1]).any():
            raise ValueError("a sparse matrix has offsets that run backwards")
        limit = matrix.shape[-1 if matrix.format == "csr" else 0]
        if len(indices) and not 0 <= indices.min() <= indices.max() < limit:
            raise ValueError(f"a sparse matrix of shape {matrix.shape} has an index out of range")
    return matrix


def _checked_features(features: Any, nodes: int) -> np.ndarray | sp.csr_matrix:
    if features is None:
        return np.zeros((nodes, 0), np.float32)
    given = as_array(features)
    if given.dtype.kind == "O":
        try:
            given = given.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"the features must be real numbers: {error}") from None
    if given.dtype.kind not in "biuf":
        raise ValueError(f"the features must be real numbers, not {given.dtype}")
    if given.ndim == 1:
        given = given.reshape(-1, 1)
    if given.ndim != 2 or given.shape[0] != nodes:
        raise ValueError(f"the features have the shape {given.shape}, but the graph has {nodes:,} nodes")
    if given.shape[1] > MAX_COUNT:
        raise ValueError(f"the features have {given.shape[1]:,} columns; the limit is {MAX_COUNT:,}")

    with np.errstate(over="ignore", invalid="ignore"):
        if sp.issparse(given):
            matrix = sp.csr_matrix(_sound(given), dtype=np.float32)
            if not (matrix.has_canonical_format and matrix.data.all()):
                matrix = matrix.copy()
                matrix.sum_duplicates()
                matrix.eliminate_zeros()
            values = matrix.data
        else:
            if given.dtype != np.float32 or not given.flags.carray:
                memory.require(4 * given.size, f"{nodes:,} x {given.shape[1]:,} features")
            matrix = np.require(given, np.float32, ["C", "A", "W", "E"])
            values = matrix.reshape(-1)
        if values.size and not np.isfinite([values.min(), values.max()]).all():
            bad = ~np.isfinite(values)
            first = int(bad.argmax())
            if sp.issparse(matrix):
                row, column = np.searchsorted(matrix.indptr, first, "right") - 1, matrix.indices[first]
            else:
                row, column = divmod(first, matrix.shape[1])
            raise ValueError(
                f"the features are not finite: {bad.sum():,} of them are NaN, infinite or beyond float32's "
                f"3.4e38, first at node {row}, column {column}"
            )
    return matrix


def _checked_ids(ids: Any) -> np.ndarray | None:
    if ids is None:
        return None
    if (
        isinstance(ids, np.ndarray)
        and ids.dtype == np.int64
        and ids.ndim == 1
        and np.diff(np.sort(ids)).all()
    ):
        return ids
    names = ids.tolist() if isinstance(ids, np.ndarray | torch.Tensor) else list(ids)
    whole = all(isinstance(name, int | np.integer) and -(2**63) <= name < 2**63 for name in names)
    compared = names if whole else list(map(str, names))
    if len(set(compared)) < len(names):
        raise ValueError(f"the node id {Counter(compared).most_common(1)[0][0]!r} is repeated")
    return np.fromiter(names, np.int64 if whole else object, len(names))
