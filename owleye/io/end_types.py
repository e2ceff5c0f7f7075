"""Whether the columns at the ends of an edge name one type of thing or several."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.io import headings
from owleye.io.errors import listing, quote


def end_types(
    ends: Sequence[str], codes: np.ndarray, names: pa.Array, given: Sequence[str], has_node_table: bool
) -> list[str]:
    """A type for each end column. `codes` are [ends, rows] places in `names`, or -1."""
    if given:
        if len(given) not in (1, len(ends)) or not all(given):
            raise ValueError(f"--types needs one name, or one for each of the columns {listing(ends)}")
        return list(given) * (len(ends) // len(given))
    used = np.zeros((len(ends), len(names) + 1), bool)
    for row, places in zip(used, codes, strict=True):
        row[places] = True
    types: list[str] = []
    for at, end in enumerate(ends):
        alike = (
            types[earlier]
            for earlier in range(at)
            if _one_type(
                ends[earlier], end, names.filter((used[at] & used[earlier])[:-1]), ends, has_node_table
            )
        )
        own = headings.thing(end)
        types.append(next(alike, own if own and own not in types else end))
    return types


def _one_type(one: str, other: str, shared: pa.Array, ends: Sequence[str], has_node_table: bool) -> bool:
    verdict = headings.name_one_type(one, other)
    if verdict or not len(shared):
        return bool(verdict)
    # Any two tables number their rows alike, but they do not both hold "ACC00118" by chance.
    numbered = pc.all(pc.match_substring_regex(shared.cast(pa.string()), r"^[\d.]+$")).as_py()
    if verdict is None and (has_node_table or not numbered):
        return True
    if verdict is False and numbered:
        return False
    apart = ",".join(headings.thing(end) or end for end in ends)
    raise ValueError(
        f"is {quote(shared[0])} in the column {quote(one)} the same node as in {quote(other)}? "
        f"If so, give --types {headings.thing(one) or 'node'}; if not, --types {apart}"
    )
