"""Numbers, durations, counts and names as a reason writes them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from owleye.data.graph import Graph

NAMED_NODES = 3
_UNITS = (("second", 1), ("minute", 60), ("hour", 3600), ("day", 86_400))


@dataclass(frozen=True)
class NodeWords:
    """What a graph's nodes are called. `shown` writes the ids and other names that a text quotes."""

    graph: Graph
    shown: Callable[[object], str] = str

    def name(self, node: int) -> str:
        if node >= self.graph.num_nodes:
            return "(empty)"
        return self.shown(self.graph.id_of(node))

    def names(self, nodes: Iterable[int]) -> str:
        return listing(map(self.name, nodes))

    def noun(self, nodes: np.ndarray | int) -> str:
        """Their type, if they have the same."""
        graph, nodes = self.graph, np.atleast_1d(nodes)
        types = nodes[:0] if graph.types is None else np.unique(graph.types[nodes[nodes < graph.num_nodes]])
        if len(types) == 1:
            return self.shown(graph.type_names[types[0]])
        return "account" if graph.log else "node"

    def count(self, nodes: np.ndarray) -> str:
        return plural(len(nodes), self.noun(nodes))

    def few(self, nodes: np.ndarray) -> str:
        """Their names, or their count if they are many."""
        return self.names(nodes) if len(nodes) <= NAMED_NODES else self.count(nodes)


def plural_of(noun: str) -> str:
    return f"{noun}es" if noun.endswith(("ss", "x", "ch", "sh")) else noun.removesuffix("s") + "s"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural_of(noun)}"


def listing(names: Iterable[str]) -> str:
    """The first few in alphabetical order, and how many more there are."""
    names = sorted(names)
    more = f" and {len(names) - NAMED_NODES:,} more" if len(names) > NAMED_NODES else ""
    return ", ".join(names[:NAMED_NODES]) + more


def percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.1%}"


def share(value: float) -> str:
    """Whole percent, but 0% and 100% only for none and all."""
    return "over 99%" if 0.99 < value < 1 else "under 1%" if 0 < value < 0.01 else f"{value:.0%}"


def number(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) * 10 < 1e16 else f"{value:.{digits}g}"


def figure(value: float) -> str:
    """With all its digits, or nothing if it is not known."""
    return "" if np.isnan(value) else f"{value:,.15g}"


def pair(one: float, other: float) -> list[str]:
    """Two numbers, with as many digits as it takes to tell them apart."""
    for digits in range(3, 10):
        texts = [number(one, digits), number(other, digits)]
        if texts[0] != texts[1]:
            break
    return texts


def span(values: np.ndarray) -> str:
    low, high = number(values.min()), number(values.max())
    return low if low == high else f"between {low} and {high}"


def within(length: float, seconds: float | None) -> str:
    """Rounded up, so that it stays true."""
    if length == 0:
        return "at the same time"
    if seconds is None:
        step = 10.0 ** (np.floor(np.log10(length)) - 2)
        rounded = np.ceil(length / step - 1e-6) * step
        return f"within {number(rounded)} time unit{'s' * int(rounded != 1)}"
    name, size = next((unit for unit in _UNITS[::-1] if length * seconds >= 2 * unit[1]), _UNITS[0])
    return f"within {plural(int(np.ceil(length * seconds / size)), name)}"
