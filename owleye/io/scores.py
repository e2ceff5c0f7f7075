"""The table of scores, as CSV, TSV or Parquet."""

import gzip
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from owleye.arrays import threads
from owleye.arrays.operations import is_partitioned
from owleye.atomic import replacing

# Ids that begin with apostrophes before a formula get one more, so that `unguard` can tell them from others.
FORMULA_START = r"'*(?:[\t\r\n]|\s*[=+@-])"
SIGNED_NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
FORMULA = re.compile(rf"(?!{SIGNED_NUMBER}\Z){FORMULA_START}")
# Any of these separators may be the one that a spreadsheet splits on.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^\s|\s$')
_MAYBE_ODD = r"^[^A-Za-z0-9]|[^ -~]|[,;\"]| $"  # every text that either of those two matches, and more
_BATCH = 64  # chunks of rows that are held as text
EMPTY_IF_ZERO = "group", "previous_rank"

Columns = Mapping[str, np.ndarray]


def guard(name: str) -> str:
    """`name`, after an apostrophe if a spreadsheet would run it as a formula. Signed numbers need none."""
    return "'" + name if FORMULA.match(name) else name


def unguard(text: str) -> str:
    """The name that `guard` made `text` from."""
    return text[1:] if text.startswith("'") and FORMULA.match(text[1:]) else text


def write_scores(columns: Columns | Iterable[Columns], destination: str | os.PathLike[str] | TextIO) -> int:
    """Write `Analysis.columns`, and return how many ids `guard` changed. A group or rank of 0 is left empty.

    A stream gets CSV. A path gets what its extension says: .parquet, .tsv, else CSV; then .gz to compress.
    A long table may come as several, each with some of the rows.
    """
    parts = map(_with_bits, [columns] if isinstance(columns, Mapping) else columns)
    if not isinstance(destination, str | os.PathLike):
        return _write_text(destination, parts, ",")

    name = Path(destination).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    with replacing(destination) as temporary, ExitStack() as stack:
        file: Any = stack.enter_context(open(temporary, "wb"))
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0))
        if suffix in (".parquet", ".pq"):
            _write_parquet(file, parts)
            return 0
        text = stack.enter_context(TextIOWrapper(file, "utf-8", newline=""))
        return _write_text(text, parts, "\t" if suffix in (".tsv", ".tab") else ",")


def _with_bits(columns: Columns) -> Columns:
    if is_partitioned(columns["score"]):
        raise ValueError("these scores are on a cluster; save them with the analysis's `write`")
    return {name: it.astype(np.int8) if name in ("flagged", "new") else it for name, it in columns.items()}


def _write_parquet(file: Any, parts: Iterator[Columns]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def table(columns: Columns) -> pa.Table:
        ids = columns["node"]
        names = ids if ids.dtype.kind == "i" else pa.array(map(str, ids), pa.string())
        masked = {name: pa.array(it, mask=it == 0) for name, it in columns.items() if name in EMPTY_IF_ZERO}
        return pa.table({**columns, "node": names, **masked})

    first = table(next(parts))
    with pq.ParquetWriter(file, first.schema) as writer:
        for each in chain([first], map(table, parts)):
            writer.write_table(each)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_text(stream: TextIO, parts: Iterator[Columns], separator: str) -> int:
    first = next(parts)
    stream.write(separator.join(first) + "\n")
    return sum(_write_rows(stream, columns, separator) for columns in chain([first], parts))


def _write_rows(stream: TextIO, columns: Columns, separator: str) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    def cells(name: str, values: np.ndarray) -> tuple[pa.Array, int]:
        """And how many were guarded. Arrow prints the shortest digits that read back as the same float."""
        if values.dtype.kind in "iuf":
            values = values.astype(float, copy=False) if name == "score" else values
            return pa.array(values, mask=values == 0 if name in EMPTY_IF_ZERO else None).cast(pa.string()), 0
        coded = pa.array(values if name != "node" else [*map(str, values)], pa.string()).dictionary_encode()
        odd = pc.match_substring_regex(coded.dictionary, _MAYBE_ODD)
        plain = coded.dictionary.filter(odd).to_pylist()
        safe = [*map(guard, plain)]
        texts = pc.replace_with_mask(coded.dictionary, odd, pa.array([*map(_quoted, safe)], pa.string()))
        return texts.take(coded.indices), sum(map(str.__ne__, plain, safe)) if name == "node" else 0

    def lines(rows: slice) -> tuple[str, int]:
        texts, guarded = zip(*(cells(name, values[rows]) for name, values in columns.items()), strict=True)
        joined = pc.binary_join_element_wise(*texts, separator, null_handling="replace")
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(joined)], joined), "\n")
        return whole[0].as_py() + "\n", sum(guarded)

    parts, guarded = threads.chunks(len(columns["node"]), len(columns)), 0
    for start in range(0, len(parts), _BATCH):
        for text, count in threads.each(lines, parts[start : start + _BATCH]):
            stream.write(text)
            guarded += count
    return guarded
