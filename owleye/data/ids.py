"""The spellings of a node's id: which are surely one node, and which may be."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.arrays.arrow import computed, places_in
from owleye.arrays.operations import full, operation
from owleye.data.graph import Graph

TEXT = pa.large_string()
ASK = "give --ids loose if they are one node, or --ids exact if they are two"
_HEX = r"(?i)^(0x[0-9a-f]+|[0-9a-f]{32,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$"


@operation
def spelled_ids(ids: np.ndarray) -> pa.Array:
    """A graph's ids as text."""
    return pa.array(ids).cast(TEXT) if ids.dtype.kind == "i" else pa.array(map(str, ids), TEXT)


@operation
def keys(names: pa.Array, mode: str | None = None, trim: bool = True) -> pa.Array:
    """Equal for the spellings of one node. `mode` is the option `ids`."""
    if mode == "exact" or names.type != TEXT:
        return names
    text = pc.utf8_trim_whitespace(names) if trim else names
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFD"), r"^(-?\d+)\.0+$", r"\1")
    text = pc.replace_substring(text, "\xa0", " ")
    if mode == "loose":
        return pc.replace_substring_regex(pc.utf8_lower(text), r"^\+?0*(\d+)$", r"\1")
    return pc.if_else(pc.match_substring_regex(text, _HEX), pc.utf8_lower(text), text)


def lookalikes(ones: pa.Array, others: pa.Array) -> tuple[int, str]:
    """How many pairs differ only in letter case or leading zeros, and the first of them for a message."""
    places = places_in(keys(ones, "loose"), keys(others, "loose"))
    if not (count := np.count_nonzero(places >= 0)):
        return 0, ""
    first = int((places >= 0).argmax())
    return int(count), f"{ones[first].as_py()!r} and {others[int(places[first])].as_py()!r}"


def refuse_lookalikes(ones: pa.Array, others: pa.Array) -> None:
    if pair := lookalikes(ones, others)[1]:
        raise ValueError(f"{pair} differ only in letter case or leading zeros; {ASK}")


def types_tell_nodes_apart(graph: Graph) -> bool:
    """Customer 17 is not terminal 17. But an account that only paid on one day may be a payee on the next."""
    last = graph.num_nodes - 1
    prefixed = str(graph.id_of(last)).startswith(f"{graph.type_of(last)}:")
    return graph.types is not None and (prefixed or len(set(graph.roles.get("types", ()))) > 1)


def saved_names(graph: Graph, nodes: Iterable[Any]) -> dict[str, str]:
    """`type:id` for each of these ids that alone could name a node of another type on another day."""
    if not (types_tell_nodes_apart(graph) and (names := [*dict.fromkeys(map(str, nodes))])):
        return {}
    indices = graph.find(names)
    prefixes = [f"{graph.type_names[code]}:" for code in graph.type_codes()[indices].tolist()]
    # The id itself may begin with its type, and `find` takes that once on any day.
    typed = [it + re.sub(f"^({re.escape(it)})+", "", name) for it, name in zip(prefixes, names, strict=True)]
    return {names[at]: typed[at] for at in np.flatnonzero((indices >= 0) & (graph.find(typed) == indices))}


def locate(graph: Graph, names: list[str], mode: str | None) -> np.ndarray:
    """The index of the node that each name means, or -1. A name that only may mean a node is an error."""
    found = graph.find(names)
    if not len(lost := np.flatnonzero(found < 0)):
        return found
    spelled = keys(pa.array([names[at] for at in lost], TEXT), mode)
    every = spelled_ids(graph.node_ids())
    by_key = places_in(spelled, keys(every, mode))
    found[lost] = np.where(by_key < 0, graph.find(spelled.to_pylist()), by_key)
    for code, kind in enumerate(graph.type_names):  # the id after a type has its spellings too
        prefix = f"{kind}:"
        if own := [at for at in lost if found[at] < 0 and names[at].startswith(prefix)]:
            bare = pa.array([names[at].removeprefix(prefix) for at in own], TEXT)
            of_type = graph.type_codes() == code
            ids = computed(pc.replace_substring_regex, every.filter(of_type), f"^{re.escape(prefix)}", "")
            places = places_in(keys(bare, mode), keys(ids, mode))
            found[np.array(own)[places >= 0]] = np.flatnonzero(of_type)[places[places >= 0]]
    absent = [names[at] for at in np.flatnonzero(found < 0)]
    typed = graph.find(f"{kind}:{name}" for name in absent for kind in graph.type_names)
    if (typed >= 0).any():
        name = absent[(typed >= 0).argmax() // len(graph.type_names)]
        raise ValueError(f"{name!r} names nodes of several types{graph.naming_hint(name)}")
    if mode is None and absent:
        unnamed = full(graph.num_nodes, True)
        unnamed[found[found >= 0]] = False
        refuse_lookalikes(pa.array(absent, TEXT), every.filter(unnamed))
    return found
