"""The table of scores, as CSV, TSV or Parquet."""

import gzip
import os
import re
from contextlib import ExitStack
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from owleye.atomic import replacing
from owleye.data.graph import Graph

# Ids that begin with apostrophes before a formula get one more, so that `unguard` can tell them from others.
_NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\Z"
_FORMULA = re.compile(rf"(?!{_NUMBER})'*(?:[\t\r\n]|\s*[=+@-])")
# Any of these separators may be the one that a spreadsheet splits on.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^\s|\s$')
_ROWS = 1 << 16


def guard(name: str) -> str:
    """`name`, after an apostrophe if a spreadsheet would run it as a formula. Signed numbers need none."""
    return "'" + name if _FORMULA.match(name) else name


def unguard(text: str) -> str:
    """The name that `guard` made `text` from."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def write_scores(
    graph: Graph, scores: Any, ranks: Any, flagged: Any, destination: str | os.PathLike[str] | TextIO
) -> int:
    """Write `node,score,rank,flagged` for the listed nodes, and return how many ids `guard` changed.

    A graph with several types of node gets a column `type` too.
    A stream gets CSV. A path gets what its extension says: .parquet, .tsv, else CSV; then .gz to compress.
    """
    columns = {
        "score": np.asarray(scores),
        "rank": np.asarray(ranks),
        "flagged": np.asarray(flagged, np.int8),
    }
    for name, values in columns.items():
        if values.shape != (graph.num_listed,):
            raise ValueError(f"{name} has the shape {values.shape} for {graph.num_listed:,} nodes")
    ids = graph.listed_ids()
    if len(graph.type_names) > 1:
        columns["type"] = graph.node_types()[: graph.num_listed]
    if not isinstance(destination, str | os.PathLike):
        return _write_text(destination, ids, columns, ",")

    name = Path(destination).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    with replacing(destination) as temporary, ExitStack() as stack:
        file: Any = stack.enter_context(open(temporary, "wb"))
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0))
        if suffix in (".parquet", ".pq"):
            import pyarrow as pa
            import pyarrow.parquet as pq

            names = ids if ids.dtype.kind == "i" else pa.array(map(str, ids), pa.string())
            pq.write_table(pa.table({"node": names, **columns}), file)
            return 0
        text = stack.enter_context(TextIOWrapper(file, "utf-8", newline=""))
        return _write_text(text, ids, columns, "\t" if suffix in (".tsv", ".tab") else ",")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_text(stream: TextIO, ids: np.ndarray, columns: dict[str, np.ndarray], separator: str) -> int:
    stream.write(separator.join(["node", *columns]) + "\n")
    row = separator.join(["%s"] * (1 + len(columns))) + "\n"
    guarded = 0
    for start in range(0, len(ids), _ROWS):
        names, *numbers = (values[start : start + _ROWS].tolist() for values in (ids, *columns.values()))
        if ids.dtype.kind != "i":
            plain = list(map(str, names))
            safe = list(map(guard, plain))
            guarded += sum(map(str.__ne__, plain, safe))
            names = list(map(_quoted, safe))
        if "type" in columns:
            cells = {name: _quoted(guard(name)) for name in set(numbers[-1])}
            numbers[-1] = list(map(cells.__getitem__, numbers[-1]))
        # Python prints the shortest digits that read back as the same float.
        stream.write("".join(map(row.__mod__, zip(names, *numbers, strict=True))))
    return guarded
