"""What is unusual about a node, in plain words. "Usual" is the graph's median."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from owleye.graph import Graph
from owleye.kinds import DENSE_GROUP, RING, STRAY_EDGES, UNLIKE_NEIGHBOURS, UNUSUAL_VALUES
from owleye.prepare.profile import STATISTICS, Z_SCORE, Profiles

LEAST_WEIGHT = 0.1  # of any reason after the first
LEAST_SIGN = 0.3  # and the mean z-score that its statistics need, for there to be something to say
NAMED_COLUMNS = 3
COMPARED_NEIGHBOURS = 256
# The statistics that speak for each kind, and in which direction.
SIGNS = {
    UNUSUAL_VALUES: {"mean_size": 1, "size_isolation": 1, "row_length": 1},
    UNLIKE_NEIGHBOURS: {"far_cosine": -1, "affinity": -1, "far_gap": 1},
    DENSE_GROUP: {"stranger_core": 1, "unlikely_per_edge": 1, "shared_neighbours": 1},
    RING: {"neighbour_degree": -1, "return_chance": 1, "stranger_edges": 1},
    STRAY_EDGES: {"loose_stranger_edges": 1, "loose_edges": 1, "relative_degree": 1},
}


@dataclass(frozen=True)
class Reason:
    kind: str
    text: str
    weight: float  # its share of the zero-shot score


class Reasons:
    def __init__(self, graph: Graph, profiles: Profiles) -> None:
        self._graph, self._profiles = graph, profiles
        self._starts, self._neighbours = graph.neighbours()
        self._sample = sp.csc_matrix(graph.features[profiles.sample], dtype=np.float64)
        self._common = np.flatnonzero(2 * np.diff(self._sample.indptr) > self._sample.shape[0])

    def of(self, node: int, weights: dict[str, float]) -> tuple[Reason, ...]:
        """Reasons for the kinds with the most weight. Without weights, the node's z-scores give them."""
        featured, linked = self._graph.features.shape[1] > 0, len(self._around(node)) > 0
        tellers = {UNUSUAL_VALUES: self._unusual_values} if featured else {}
        if linked:
            tellers |= {DENSE_GROUP: self._dense_group, RING: self._ring, STRAY_EDGES: self._stray_edges}
        if linked and featured:
            tellers[UNLIKE_NEIGHBOURS] = self._unlike_neighbours
        if not tellers:
            return (Reason("isolated", "it has no edges and no features", 1.0),)
        if not weights:
            signs = {kind: np.exp(3 * self._sign(node, kind)) for kind in tellers}
            weights = {kind: float(sign / sum(signs.values())) for kind, sign in signs.items()}
        first, *others = sorted(tellers, key=lambda kind: -weights.get(kind, 0))
        strong = (kind for kind in others if weights.get(kind, 0) >= LEAST_WEIGHT)
        kinds = [first, *(kind for kind in strong if self._sign(node, kind) > LEAST_SIGN)]
        return tuple(Reason(kind, tellers[kind](node), weights.get(kind, 0)) for kind in kinds)

    def _sign(self, node: int, kind: str) -> float:
        return float(np.mean([self._z_score(name, node) * sign for name, sign in SIGNS[kind].items()]))

    def _z_score(self, name: str, node: int) -> float:
        return float(self._profiles.values[node, Z_SCORE * len(STATISTICS) + STATISTICS.index(name)])

    def _counts(self, name: str, node: int) -> tuple[int, int]:
        own, usual = np.expm1(self._profiles.statistic(name, node))
        return round(own), round(usual)

    def _around(self, node: int) -> np.ndarray:
        return self._neighbours[self._starts[node] : self._starts[node + 1]]

    def _edges(self, node: int) -> str:
        return f"{_plural(len(self._around(node)), 'edge')} (usually {self._counts('degree', node)[1]:,})"

    def _dense_group(self, node: int) -> str:
        own, usual = self._counts("triangles", node)
        if (
            own <= 2 * usual
            or self._z_score("shared_neighbours", node) > self._z_score("triangles", node) + 0.7
        ):
            shared, usually = self._counts("shared_neighbours", node)
            text = f"shares {_plural(shared, 'neighbour')} or more with one other node (usually {usually})"
            return f"{text}, and has {self._edges(node)}"
        if usual:
            return f"in {own / usual:,.0f} times as many triangles as usual, with {self._edges(node)}"
        return f"in about {_plural(own, 'triangle')} where most nodes are in none, with {self._edges(node)}"

    def _ring(self, node: int) -> str:
        own, usual = self._counts("neighbour_degree", node)
        parts = [f"has {self._edges(node)}"]
        if own < usual:
            parts.append(f"its typical neighbour has {own:,} (usually {usual:,})")
        own_share, usual_share = np.clip(self._profiles.statistic("clustering", node), 0, 1)
        if own_share > usual_share + 0.02:
            parts.append(f"{own_share:.0%} of its neighbours' pairs are linked (usually {usual_share:.0%})")
        return "; ".join(parts + self._mismatch(node))

    def _stray_edges(self, node: int) -> str:
        own, usual = np.clip(self._profiles.statistic("loose_edges", node), 0, 1)
        parts = [f"has {self._edges(node)}"]
        if own > usual + 0.02:
            parts.append(f"{own:.0%} of them lead to nodes with no neighbour in common (usually {usual:.0%})")
        return "; ".join(parts + self._mismatch(node))

    def _mismatch(self, node: int) -> list[str]:
        own, usual = np.round(self._profiles.statistic("affinity", node), 2) + 0.0  # never "-0.00"
        text = f"its mean cosine similarity to its neighbours is {own:.2f} (usually {usual:.2f})"
        return [text] if own < usual - 0.02 else []

    def _unlike_neighbours(self, node: int) -> str:
        columns, own, sample = self._row(node)
        around = sp.csr_matrix(self._graph.features[self._around(node)[:COMPARED_NEIGHBOURS]])
        theirs = np.median(around[:, columns].toarray(), axis=0)
        gaps = np.abs(_share_below(sample, own) - _share_below(sample, theirs))
        parts = self._mismatch(node)
        copies, usual = np.rint(np.exp(self._profiles.statistic("copies", node)))
        if copies > usual:
            parts.append(f"it has the very same features as {_plural(int(copies) - 1, 'other node')}")
        parts += [
            "{} is {} against its neighbours' {}".format(self._name(columns[at]), *_pair(own[at], theirs[at]))
            for at in np.argsort(-gaps, kind="stable")[: NAMED_COLUMNS - 1]
            if gaps[at] > 0.25
        ]
        return "; ".join(parts) or "no one column sets it apart from its neighbours"

    def _unusual_values(self, node: int) -> str:
        columns, own, sample = self._row(node)
        usual = np.median(sample, axis=0)
        tails = np.where(own > usual, sample >= own, sample <= own).mean(axis=0)
        distances = np.abs(own - usual) / (np.abs(sample - usual).mean(axis=0) + 1e-30)
        parts = [
            "{} is {} (usually {}; ".format(self._name(columns[at]), *_pair(own[at], usual[at]))
            + f"{_percent(tails[at])} of nodes are as {'high' if own[at] > usual[at] else 'low'})"
            for at in np.lexsort((-distances, tails))[:NAMED_COLUMNS]
            if tails[at] < 0.1
        ]
        filled, usually = self._counts("filled_columns", node)
        if filled > 2 * usually + 2:
            parts.insert(
                0, f"about {filled:,} of its columns differ from their usual value (usually {usually:,})"
            )
        return (
            "; ".join(parts)
            or "none of its values is far out on its own; it is their combination that is less common"
        )

    def _row(self, node: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns in which the node can differ from the usual, its values there, and the sample's."""
        row = sp.csr_matrix(self._graph.features[node : node + 1], dtype=np.float64)
        columns = np.union1d(row.indices, self._common)
        return columns, row[:, columns].toarray()[0], self._sample[:, columns].toarray()

    def _name(self, column: int) -> str:
        return self._graph.columns[column] if self._graph.columns else f"column {column}"


def _share_below(sample: np.ndarray, values: np.ndarray) -> np.ndarray:
    return ((sample < values).mean(axis=0) + (sample <= values).mean(axis=0)) / 2


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.1%}"


def _pair(one: float, other: float) -> list[str]:
    """Two numbers, with as many digits as it takes to tell them apart."""
    for digits in range(3, 10):
        texts = [
            f"{it:,.0f}" if 10**digits <= abs(it) * 10 < 1e16 else f"{it:.{digits}g}" for it in (one, other)
        ]
        if texts[0] != texts[1]:
            break
    return texts
