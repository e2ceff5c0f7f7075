"""What is unusual about a node's features and neighbours, in plain words. "Usual" is its type's median."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import scipy.sparse as sp

from owleye.explain.feature_reasons import FeatureReasons
from owleye.explain.links import Links
from owleye.kinds import CUT_OFF_RING, DENSE_GROUP, STRAY_EDGES, UNLIKE_NEIGHBOURS, UNUSUAL_VALUES
from owleye.statistics.catalogue import FEATURES, PHRASES
from owleye.statistics.motifs import MAX_LATER_NEIGHBOURS
from owleye.statistics.profile import Profiles
from owleye.wording import NodeWords, plural, share

MIN_CLOSURE = 0.4  # of a group that is described as one
COMBINATIONS = ("odd_combination", "size_isolation", "remoteness")
MIN_Z_SCORE = 0.7  # in one of those, for a combination of values to be called less common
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

    def __init__(self, words: NodeWords, profiles: Profiles) -> None:
        graph = words.graph
        self._graph = profiles.graph_as_seen
        self.profiles, self._shown, self._noun = profiles, words.shown, words.noun(profiles.nodes[:1])
        self._described = np.ones(graph.num_nodes, bool) if graph.described is None else graph.described
        self._degrees = graph.degrees
        # No list of neighbours is cut unless more nodes than its length have that many.
        self._uncut = (
            graph.complete.all() and (self._degrees > MAX_LATER_NEIGHBOURS).sum() <= MAX_LATER_NEIGHBOURS + 1
        )

    @cached_property
    def _features(self) -> FeatureReasons:
        nodes = self.profiles.nodes[rows := self.profiles.representative]
        is_sample = not isinstance(rows, slice)
        return FeatureReasons(self._graph, nodes[self._described[nodes]], is_sample, self._noun, self._shown)

    @cached_property
    def _adjacency(self) -> sp.csr_matrix:
        return self._graph.adjacency()

    def covers(self, node: int) -> bool:
        return bool(self.profiles.nodes.take(self._place(node), mode="clip") == node)

    def tellers(self, node: int) -> dict[str, Callable[[int], str]]:
        """What writes the text of each kind that the node could be."""
        featured = self._described[node] and FEATURES in self.profiles.inputs
        tellers: dict[str, Callable[[int], str]] = {UNUSUAL_VALUES: self._unusual_values} if featured else {}
        if not self._graph.complete[np.r_[node, self._graph.neighbours_of(node)]].all():
            kinds = [
                kind for kind in SIGNS if kind != UNUSUAL_VALUES and (featured or kind != UNLIKE_NEIGHBOURS)
            ]
            return tellers | {kind: partial(self._from_profile, kind) for kind in kinds}
        if len(self._graph.neighbours_of(node)):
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
        has_all = len(self.profiles) == len(self._degrees)
        return np.asarray(node if has_all else np.searchsorted(self.profiles.nodes, node))

    def _z_score(self, name: str, node: int) -> float:
        return float(np.nan_to_num(self.profiles.z_score(name, int(self._place(node)))))

    def _statistic(self, name: str, node: int) -> tuple[float, float]:
        return self.profiles.statistic(name, int(self._place(node)))

    def _peers(self, node: int) -> np.ndarray:
        """Its neighbours of the same type, whose features are known."""
        around = self._graph.neighbours_of(node)
        around = around[self._described[around]]
        return around[self.profiles.nodes.take(self._place(around), mode="clip") == around]

    def _counts(self, name: str, node: int) -> tuple[int, int]:
        own, usual = np.expm1(self._statistic(name, node))
        return round(own), round(usual)

    def _degree(self, node: int) -> str:
        return f"{plural(self._degrees[node], 'neighbour')} (usually {self._counts('degree', node)[1]:,})"

    def _from_profile(self, kind: str, node: int) -> str:
        """For a node around which some links are not at hand."""
        z_scores = {name: self._z_score(name, node) for name in SIGNS[kind]}
        name = max(z_scores, key=lambda it: z_scores[it] * SIGNS[kind][it])
        unusual = f"; unusually {'high' if z_scores[name] > 0 else 'low'}: {PHRASES[name]}"
        return f"has {self._degree(node)}" + unusual * (abs(z_scores[name]) > MIN_Z_SCORE)

    def _dense_group(self, node: int) -> str:
        links = Links.of(self._adjacency, node)
        own, usual = int(links.triangles.sum()) // 2, self._counts("triangles", node)[1]
        if group := self._group(links):
            return f"{group}; it has {self._degree(node)}"
        paired = self._z_score("shared_neighbours", node) > self._z_score("triangles", node) + 0.7
        if own <= 2 * usual or paired:
            shared = plural(links.most_shared, "neighbour")
            return f"shares {shared} with one other {self._noun}, and has {self._degree(node)}"
        usually = f"usually {usual:,}" + " or more" * (not self._uncut)
        return f"has {self._degree(node)}, with {plural(own, 'link')} among them ({usually})"

    def _group(self, links: Links) -> str | None:
        size, density, inside = links.group() or (0, 0.0, 0.0)
        if density * inside < MIN_CLOSURE:
            return None
        return (
            f"one of {plural(size, self._noun)} of which {share(density)} of the pairs are linked, "
            f"and {share(inside)} of whose links stay among them"
        )

    def _ring(self, node: int) -> str:
        links = Links.of(self._adjacency, node)
        if group := self._group(links):
            return f"{group}; it has {self._degree(node)}"
        own, usual = self._counts("neighbour_degree", node)
        parts = [f"has {self._degree(node)}"]
        if own < usual:
            parts.append(f"their median is {np.median(self._degrees[links.neighbours]):g} neighbours")
        parts += self._above_usual(
            links.clustering, "clustering", node, "of its neighbours' pairs are linked"
        )
        return "; ".join(parts + self._mismatch(node))

    def _stray_edges(self, node: int) -> str:
        loose = float(np.mean(Links.of(self._adjacency, node).triangles == 0))
        parts = self._above_usual(loose, "loose_edges", node, "of them have no neighbour in common with it")
        return "; ".join([f"has {self._degree(node)}", *parts, *self._mismatch(node)])

    def _above_usual(self, own: float, name: str, node: int, text: str) -> list[str]:
        usual = float(np.clip(self._statistic(name, node)[1], 0, 1))
        about = "" if self._uncut else "about "
        return [f"{share(own)} {text} (usually {about}{usual:.0%})"] if own > usual + 0.02 else []

    def _mismatch(self, node: int) -> list[str]:
        own, usual = self._statistic("affinity", node)
        much = "much " * bool(self._z_score("affinity", node) < -MIN_Z_SCORE)
        return [f"its values are {much}less like its neighbours' than is usual"] if own < usual - 0.02 else []

    def _unlike_neighbours(self, node: int) -> str:
        copies, usual = self._statistic("copies", node)
        parts = self._features.against(node, self._peers(node))
        parts += self._features.copies(node) if copies > usual + 0.01 else []
        return (
            "; ".join(parts + self._mismatch(node)) or "no one column sets it far apart from its neighbours"
        )

    def _unusual_values(self, node: int) -> str:
        parts = self._features.far_out(node)
        filled, usually = self._counts("filled_columns", node)
        if filled > 2 * usually + 2:
            parts.insert(
                0, f"about {filled:,} of its columns differ from their usual value (usually {usually:,})"
            )
        several = self._graph.features.shape[1] > 1
        rare = several and max(self._z_score(name, node) for name in COMBINATIONS) > MIN_Z_SCORE
        return "; ".join(parts) or "none of its values is far out on its own" + (
            ", but their combination is less common than most" if rare else ""
        )
