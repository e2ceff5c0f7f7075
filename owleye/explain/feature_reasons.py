"""What is unusual about a node's features, in plain words. A sample picks the columns, but no figure."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
import scipy.sparse as sp

from owleye.arrays import sorting, threads
from owleye.data.graph import Graph
from owleye.wording import pair, percent, plural, plural_of

NAMED_COLUMNS = 3
COMPARED_NEIGHBOURS = 256
SAMPLE = 4096
FAR_OUT = 0.1  # the share of the nodes in a column's tail


class FeatureReasons:
    """`nodes` are those of one type whose features are known: all of them, or a sample."""

    def __init__(
        self, graph: Graph, nodes: np.ndarray, is_sample: bool, noun: str, shown: Callable[[object], str]
    ) -> None:
        self._is_sample = is_sample
        self._graph, self._nodes, self._noun, self._shown = graph, nodes, noun, shown
        self._sample = sp.csc_matrix(graph.features[nodes[:: -(-len(nodes) // SAMPLE)]], dtype=np.float64)
        self._common = np.flatnonzero(2 * np.diff(self._sample.indptr) > self._sample.shape[0])
        # Of each column of the sample: the median, and the mean distance from it.
        count, width = self._sample.shape
        self._usual, self._spreads = np.zeros(width), np.ravel(abs(self._sample).mean(axis=0))
        filled = np.flatnonzero(2 * np.diff(self._sample.indptr) >= count)
        dense = self._sample[:, filled].toarray()
        self._usual[filled] = np.median(dense, axis=0)
        self._spreads[filled] = np.abs(dense - self._usual[filled]).mean(axis=0)
        self._with_median = lru_cache(maxsize=64)(self._column_and_median)

    def far_out(self, node: int) -> list[str]:
        """Its values that lie furthest out in their columns."""
        columns, own, sample = self._row(node)
        usual, spreads = self._usual[columns], self._spreads[columns]
        tails = np.where(own > usual, sample >= own, sample <= own).mean(axis=0)
        distances = np.abs(own - usual) / (spreads + 1e-30)
        # Beyond a sample's reach, only the distance tells two values apart.
        order = np.lexsort((-distances, np.maximum(tails, 1 / len(sample))))[:NAMED_COLUMNS]
        return [text for at in order if (text := self._tail(columns[at], own[at]))]

    def against(self, node: int, peers: np.ndarray) -> list[str]:
        """Its values that differ most from the medians of some other nodes."""
        columns, own, sample = self._row(node)
        around = sp.csr_matrix(self._graph.features[peers[:COMPARED_NEIGHBOURS]])
        theirs = np.median(around[:, columns].toarray(), axis=0)
        gaps = np.abs(_share_below(sample, own) - _share_below(sample, theirs))
        chosen = [at for at in np.argsort(-gaps, kind="stable")[: NAMED_COLUMNS - 1] if gaps[at] > 0.25]
        medians = ((at, np.median(self._column(columns[at], peers))) for at in chosen)
        return [
            "{} is {} against its neighbours' {}".format(
                self._name(columns[at]), *feature_pair(own[at], median)
            )
            for at, median in medians
            if own[at] != median
        ]

    def copies(self, node: int) -> list[str]:
        """Features are held to seven digits, so values that differ only beyond that look the same."""
        if self._is_sample:
            return [f"it has the same values as some other {self._noun}"]
        columns, own, sample = self._row(node)
        alike = self._nodes
        for at in np.argsort((sample == own).sum(axis=0))[:NAMED_COLUMNS]:
            alike = alike[self._column(columns[at], alike) == own[at]]
        rows = sp.csr_matrix(self._graph.features[alike])
        others = (
            int((np.diff((rows != rows[np.full(len(alike), alike.searchsorted(node))]).indptr) == 0).sum())
            - 1
        )
        return (
            [f"it has the same values, to seven digits, as {plural(others, f'other {self._noun}')}"]
            if others
            else []
        )

    def _tail(self, column: int, value: float) -> str | None:
        values, usual = self._with_median(column)
        beyond = np.count_nonzero(values >= value if value > usual else values <= value)
        if beyond >= FAR_OUT * len(values):
            return None
        return "{} is {} (usually {}; {} of {} are as {})".format(
            self._name(column),
            *feature_pair(value, usual),
            percent(beyond / len(values)),
            f"{len(values):,} sampled " * self._is_sample + plural_of(self._noun),
            "high" if value > usual else "low",
        )

    def _column_and_median(self, column: int) -> tuple[np.ndarray, float]:
        values = self._column(column, self._nodes)
        return values, sorting.median(values)

    @cached_property
    def _by_column(self) -> np.ndarray | sp.csc_matrix:
        features = self._graph.features
        return sp.csc_matrix(features) if sp.issparse(features) else features

    def _column(self, column: int, nodes: np.ndarray) -> np.ndarray:
        values = self._by_column[:, column]
        values = values if isinstance(values, np.ndarray) else values.toarray()[:, 0]
        return threads.rowwise(lambda part: values[part].astype(np.float64), nodes)

    def _row(self, node: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns in which the node can differ from the usual, its values there, and the sample's."""
        row = sp.csr_matrix(self._graph.features[node : node + 1], dtype=np.float64)
        columns = np.union1d(row.indices, self._common)
        return columns, row[:, columns].toarray()[0], self._sample[:, columns].toarray()

    def _name(self, column: int) -> str:
        return self._shown(self._graph.columns[column]) if self._graph.columns else f"column {column}"


def feature_pair(one: float, other: float) -> list[str]:
    """Features are held to seven digits, and any further one would be invented."""
    return pair(float(f"{one:.7g}"), float(f"{other:.7g}"))


def _share_below(sample: np.ndarray, values: np.ndarray) -> np.ndarray:
    return ((sample < values).mean(axis=0) + (sample <= values).mean(axis=0)) / 2
