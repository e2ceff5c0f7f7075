"""What is unusual about a node's features and neighbours, in plain words. "Usual" is its type's median."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from owleye.data.graph import Graph
from owleye.explain.wording import pair, percent, plural
from owleye.kinds import CUT_OFF_RING, DENSE_GROUP, STRAY_EDGES, UNLIKE_NEIGHBOURS, UNUSUAL_VALUES
from owleye.statistics.catalogue import FEATURES
from owleye.statistics.profile import Profiles
from owleye.statistics.totals import as_seen_by

NAMED_COLUMNS = 3
COMPARED_NEIGHBOURS = 256
# The statistics that speak for each kind, and in which direction.
SIGNS = {
    UNUSUAL_VALUES: {"mean_size": 1, "size_isolation": 1, "row_length": 1},
    UNLIKE_NEIGHBOURS: {"far_cosine": -1, "affinity": -1, "far_gap": 1},
    DENSE_GROUP: {"dissimilar_core": 1, "unlikely_per_edge": 1, "shared_neighbours": 1},
    CUT_OFF_RING: {"neighbour_degree": -1, "return_chance": 1, "dissimilar_edges": 1},
    STRAY_EDGES: {"loose_dissimilar_edges": 1, "loose_edges": 1, "relative_degree": 1},
}


class GraphReasons:
    """For the nodes of one table, by their indices in the graph."""

    def __init__(self, graph: Graph, profiles: Profiles, shown: Callable[[object], str]) -> None:
        self._graph = as_seen_by(profiles.names, graph)
        self.profiles, self._shown = profiles, shown
        self._starts, self._neighbours = graph.neighbours()
        self._described = np.ones(graph.num_nodes, bool) if graph.described is None else graph.described
        sample = profiles.nodes[profiles.sample]
        if not self._described[sample].all():
            known = profiles.nodes[self._described[profiles.nodes]]
            sample = known[:: max(len(known) // len(sample), 1)]
        self._sample = sp.csc_matrix(self._graph.features[sample], dtype=np.float64)
        self._common = np.flatnonzero(2 * np.diff(self._sample.indptr) > self._sample.shape[0])

    def covers(self, node: int) -> bool:
        return bool(self.profiles.nodes.take(self._place(node), mode="clip") == node)

    def tellers(self, node: int) -> dict[str, Callable[[int], str]]:
        """What writes the text of each kind that the node could be."""
        featured = self._described[node] and FEATURES in self.profiles.inputs
        tellers: dict[str, Callable[[int], str]] = {UNUSUAL_VALUES: self._unusual_values} if featured else {}
        if len(self._around(node)):
            tellers |= {
                DENSE_GROUP: self._dense_group,
                CUT_OFF_RING: self._ring,
                STRAY_EDGES: self._stray_edges,
            }
        if featured and len(self._peers(node)):
            tellers[UNLIKE_NEIGHBOURS] = self._unlike_neighbours
        return tellers

    def sign(self, node: int, kind: str) -> float:
        return float(np.mean([self._z_score(name, node) * sign for name, sign in SIGNS[kind].items()]))

    def _place(self, node: int | np.ndarray) -> np.ndarray:
        return np.asarray(np.searchsorted(self.profiles.nodes, node))

    def _z_score(self, name: str, node: int) -> float:
        return float(np.nan_to_num(self.profiles.z_score(name, int(self._place(node)))))

    def _statistic(self, name: str, node: int) -> tuple[float, float]:
        return self.profiles.statistic(name, int(self._place(node)))

    def _peers(self, node: int) -> np.ndarray:
        """Its neighbours of the same type, whose features are known."""
        around = self._around(node)[self._described[self._around(node)]]
        return around[self.profiles.nodes.take(self._place(around), mode="clip") == around]

    def _counts(self, name: str, node: int) -> tuple[int, int]:
        own, usual = np.expm1(self._statistic(name, node))
        return round(own), round(usual)

    def _around(self, node: int) -> np.ndarray:
        return self._neighbours[self._starts[node] : self._starts[node + 1]]

    def _edges(self, node: int) -> str:
        return f"{plural(len(self._around(node)), 'edge')} (usually {self._counts('degree', node)[1]:,})"

    def _dense_group(self, node: int) -> str:
        own, usual = self._counts("triangles", node)
        if (
            own <= 2 * usual
            or self._z_score("shared_neighbours", node) > self._z_score("triangles", node) + 0.7
        ):
            shared, usually = self._counts("shared_neighbours", node)
            text = f"shares {plural(shared, 'neighbour')} or more with one other node (usually {usually})"
            return f"{text}, and has {self._edges(node)}"
        if usual:
            return f"in {own / usual:,.0f} times as many triangles as usual, with {self._edges(node)}"
        return f"in about {plural(own, 'triangle')} where most nodes are in none, with {self._edges(node)}"

    def _ring(self, node: int) -> str:
        own, usual = self._counts("neighbour_degree", node)
        parts = [f"has {self._edges(node)}"]
        if own < usual:
            parts.append(f"its typical neighbour has {own:,} (usually {usual:,})")
        own_share, usual_share = np.clip(self._statistic("clustering", node), 0, 1)
        if own_share > usual_share + 0.02:
            parts.append(f"{own_share:.0%} of its neighbours' pairs are linked (usually {usual_share:.0%})")
        return "; ".join(parts + self._mismatch(node))

    def _stray_edges(self, node: int) -> str:
        own, usual = np.clip(self._statistic("loose_edges", node), 0, 1)
        parts = [f"has {self._edges(node)}"]
        if own > usual + 0.02:
            parts.append(f"{own:.0%} of them lead to nodes with no neighbour in common (usually {usual:.0%})")
        return "; ".join(parts + self._mismatch(node))

    def _mismatch(self, node: int) -> list[str]:
        own, usual = np.round(self._statistic("affinity", node), 2) + 0.0  # never "-0.00"
        text = f"its mean cosine similarity to its neighbours is {own:.2f} (usually {usual:.2f})"
        return [text] if own < usual - 0.02 else []

    def _unlike_neighbours(self, node: int) -> str:
        columns, own, sample = self._row(node)
        around = sp.csr_matrix(self._graph.features[self._peers(node)[:COMPARED_NEIGHBOURS]])
        theirs = np.median(around[:, columns].toarray(), axis=0)
        gaps = np.abs(_share_below(sample, own) - _share_below(sample, theirs))
        parts = self._mismatch(node)
        copies, usual = np.rint(np.exp(self._statistic("copies", node)))
        if copies > usual:
            parts.append(f"it has the very same features as {plural(int(copies) - 1, 'other node')}")
        parts += [
            "{} is {} against its neighbours' {}".format(self._name(columns[at]), *pair(own[at], theirs[at]))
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
            "{} is {} (usually {}; ".format(self._name(columns[at]), *pair(own[at], usual[at]))
            + f"{percent(tails[at])} of nodes are as {'high' if own[at] > usual[at] else 'low'})"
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
        return self._shown(self._graph.columns[column]) if self._graph.columns else f"column {column}"


def _share_below(sample: np.ndarray, values: np.ndarray) -> np.ndarray:
    return ((sample < values).mean(axis=0) + (sample <= values).mean(axis=0)) / 2
