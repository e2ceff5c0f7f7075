"""The paper's feature alignment (Eq. 1-4), and the rows that its encoders take (Eq. 5-8)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from owleye.data.graph import Graph
from owleye.statistics.messages import Adjacency
from owleye.statistics.table import NodeTable, stored_values
from owleye.statistics.totals import with_totals

DIMENSIONS = 64
WIDENED = 256
HOPS = 4
SAMPLED_PAIRS = 100_000
KERNEL_NODES = 2000
MAX_SCALE = 1e4  # features in tiny units would otherwise overflow the attention's logits


@dataclass(frozen=True, eq=False)
class Projected:
    rows: np.ndarray  # [listed nodes, DIMENSIONS], divided by `norm`
    norm: float  # the mean length of a row before that (Table 19)


def project(graph: Graph, method: str, seed: int) -> Projected:
    """Eq. 1. Narrow features are widened by a Gaussian projection first."""
    given = with_totals(graph).features[: graph.num_listed]
    nodes, width = given.shape
    if not width:
        raise ValueError(f"{graph.name} has no node features, which the paper preset needs")
    out = np.zeros((nodes, DIMENSIONS), np.float32)
    # By content, not by storage, so that both forms give the same scores.
    features = sp.csr_matrix(given, dtype=np.float64)
    if nodes < 2 or not features.nnz or (features.max(axis=0) != features.min(axis=0)).nnz == 0:
        return Projected(out, 0.0)
    unit = np.abs(features.data).max()
    features = features / unit
    if width < DIMENSIONS:
        basis = np.random.default_rng(seed).normal(0, WIDENED**-0.5, (width, WIDENED))
        if method in ("pca", "svd"):
            # The same lengths and angles as the widened rows, without holding 256 columns a node.
            basis = np.linalg.qr(basis.T)[1].T
        features = features @ basis
    elif width <= WIDENED:
        features = features.toarray()
    reduced = _reduce(features, method, seed)
    norm = np.linalg.norm(reduced, axis=1).mean()
    out[:, : reduced.shape[1]] = reduced / max(norm, 1e-30)
    return Projected(out, float(norm * unit))


def _reduce(features: np.ndarray | sp.csr_matrix, method: str, seed: int) -> np.ndarray:
    from sklearn.decomposition import (
        NMF,
        PCA,
        KernelPCA,
        TruncatedSVD,
    )  # slow to import, and for this preset only
    from sklearn.exceptions import ConvergenceWarning

    count = min(DIMENSIONS, *features.shape)
    if sp.issparse(features) and count == features.shape[0]:
        features = sp.csr_matrix(features).toarray()
    if method == "pca":
        return PCA(count, random_state=seed).fit_transform(features)
    if method == "svd":
        return (
            features
            if features.shape[1] == 1
            else TruncatedSVD(count, random_state=seed).fit_transform(features)
        )
    if method == "nmf":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return NMF(count, max_iter=60, random_state=seed).fit_transform(abs(features))
    fitted = np.random.default_rng(seed).permutation(features.shape[0])[:KERNEL_NODES]
    kernel = KernelPCA(count, kernel="rbf", eigen_solver="randomized", random_state=seed).fit(
        features[fitted]
    )
    starts = range(0, features.shape[0], KERNEL_NODES)
    return np.vstack([kernel.transform(features[start : start + KERNEL_NODES]) for start in starts])


def reference_norm(graphs: Sequence[Projected], aggregate: str, seed: int) -> float:
    """Eq. 2-3 from sampled pairs: dist_med / dist_N_med, which is all that Eq. 4 needs of training."""
    rng = np.random.default_rng(seed)
    graphs = [graph for graph in graphs if graph.norm > 0]
    if not graphs:
        return 1.0
    normalised = np.array([_mean_distance(graph.rows, rng) for graph in graphs])
    middle = np.median if aggregate == "median" else np.mean
    return float(middle(normalised * [graph.norm for graph in graphs]) / middle(normalised))


def _mean_distance(rows: np.ndarray, rng: np.random.Generator) -> float:
    """Eq. 2: over all pairs where they are fewer than a sample."""
    if len(rows) ** 2 <= SAMPLED_PAIRS:
        one, other = rows[:, None], rows[None]
    else:
        one, other = rows[rng.integers(len(rows), size=(2, SAMPLED_PAIRS))]
    return np.linalg.norm(one - other, axis=-1).mean()


@dataclass(frozen=True)
class Aligner:
    """Makes the paper preset's rows."""

    projection: str
    normalise: bool
    tau: float
    reference: float

    def memory_needed(self, graph: Graph) -> float:
        return 3200 * graph.num_nodes + 40 * stored_values(graph) + 2000 * graph.features.shape[1]

    def tables(self, graph: Graph, seed: int) -> list[NodeTable]:
        return [hop_table(graph, self.align(project(graph, self.projection, seed)), seed)]

    def align(self, projected: Projected) -> np.ndarray:
        """Eq. 4. Since dist_N = dist / N, its factor f is sqrt(reference / N)."""
        factor = (
            max(np.sqrt(self.reference / max(projected.norm, 1e-30)), self.tau)
            if self.normalise
            else projected.norm
        )
        return projected.rows * np.float32(min(factor, MAX_SCALE))


def hop_table(graph: Graph, aligned: np.ndarray, seed: int) -> NodeTable:
    """Rows of the aligned features after 0 to HOPS steps, then of all-ones input after 1 to HOPS + 1.

    Nodes that are not listed pass messages on, and add none of their own.
    """
    adjacency, nodes, listed = Adjacency(*graph.neighbours()), graph.num_nodes, len(aligned)
    attributes = adjacency.hops(np.pad(aligned, ((0, nodes - listed), (0, 0))), HOPS).reshape(nodes, -1)
    structure = adjacency.hops(np.ones((nodes, 1), np.float32), HOPS + 1)[:, 1:, 0]
    return NodeTable(
        nodes=np.arange(listed),
        ids=graph.node_ids()[:listed],
        values=np.hstack([attributes[:listed], structure[:listed]]),
        sample=np.random.default_rng(seed).permutation(listed),
    )
