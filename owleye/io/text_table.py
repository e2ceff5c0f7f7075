"""A text file as a `Table`. Libraries find its encoding and its separator, and split it."""

import ast
import csv
import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import charset_normalizer
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.io import grid
from owleye.io.errors import decoding, quote
from owleye.io.table import TEXT, Table, from_records, matches

_SEPARATORS = [",", ";", "\t", "|", " "]
NOT_TEXT = "not a graph file, nor text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark"
HEAD = 1 << 14  # characters that the separator is found from
csv.field_size_limit(2**31 - 1)  # a cell may hold a long list of numbers


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool  # spaces belong to a cell, unless the file shows that they are layout


def decoded(data: bytes) -> tuple[str, str]:
    """The text and its encoding."""
    # Ids look like noise, which the library would hold against an encoding; so no noise is too much.
    found = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e9)
    match = min(found, key=lambda each: each.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise ValueError(NOT_TEXT)
    return str(match).replace("\ufeff", ""), match.encoding  # joined files have a mark each


def read_text(data: bytes, layout: grid.Layout) -> Table:
    text, encoding = decoded(data)
    table = (
        read(text) if (read := reader_of_records(text)) else delimited(text, dialect_of(text, layout), layout)
    )
    return with_encoding(table, encoding)


def with_encoding(table: Table, encoding: str) -> Table:
    return replace(table, notes=table.notes + ["read as Windows-1252"] * (encoding == "cp1252"))


def reader_of_records(text: str) -> Callable[[str], Table] | None:
    """None for a text that begins like a delimited one."""
    head = text.lstrip()[:HEAD]
    if re.match(r'\[\s*\{\s*"', head):
        return _json_list
    if re.match(r'(.*\n)?(\{\s*"|[\[(][^\])\n]*,[^\])\n]*[\])],?\r?\n)', head):
        return partial(_records, parse=json.loads)
    return (
        partial(_records, parse=_networkx_edge) if re.match(r"(# .*\n)*[^\s,;]+ \S+ \{['}]", head) else None
    )


def dialect_of(text: str, layout: grid.Layout) -> Dialect:
    head = text.lstrip()[:HEAD]
    first = next((line for line in head.splitlines() if not re.match(grid.COMMENT, line)), "")
    separator = {"\\t": "\t"}.get(layout.separator or "", layout.separator) or _separator(first, head, layout)
    return Dialect(separator, separator == " " or f"{separator} " in first or f'"{separator} "' in head)


def delimited(
    text: str, dialect: Dialect, layout: grid.Layout, heading: grid.Heading | None = None, before: int = 0
) -> Table:
    """A part of a file has its `heading`, and rows `before` it."""
    rows = split(text, dialect, before)
    table = grid.from_rows(rows, replace(layout, separator=dialect.separator), heading, before)
    last = before + len(rows)
    if text[-1:] not in "\r\n" and last in table.rows[-1:] and len(rows[-1]) < len(table.columns):
        raise ValueError(f"row {last} has {len(rows[-1])} of {len(table.columns)} cells, as if cut off")
    if '"' in text and (spanning := matches(rows.values, "\n").sum()):
        table.notes.append(f"cells in quotes that span several lines: {spanning:,}")
    return table


def _separator(first: str, head: str, layout: grid.Layout) -> str:
    """A header that is known narrows the choice, or shows that there is one column."""
    known = [it for it in _SEPARATORS[:-1] if layout.is_header(first.split(it))]
    if "\t" in first and not known:
        return "\t"
    sample = head.rpartition("\n")[0] if len(head) == HEAD and "\n" in head else head
    choices = known[:1] if layout.is_header([first]) else known
    dialect = clevercsv.Detector().detect(sample or ",", delimiters=choices or _SEPARATORS)
    return str((dialect and dialect.delimiter) or (known or _SEPARATORS)[0])


def split(text: str, dialect: Dialect, before: int = 0) -> pa.Array:
    """A list of cells for each row."""
    separator, padded = dialect.separator, dialect.padded
    if ('"' not in text and not padded) or len(separator) > 1:  # twice as fast
        whole = pa.array([text.replace("\r\n", "\n").replace("\r", "\n")], TEXT)
        return pc.split_pattern(pc.split_pattern(whole, "\n").values, separator)
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    rows = grid.gathered(reader := csv.reader(lines, delimiter=separator, skipinitialspace=padded))
    if reader.line_num > len(rows):  # a cell holds a line break, or a stray quote has swallowed rows
        done = lines.seek(0)
        try:
            for _ in csv.reader(lines, reader.dialect, strict=True):
                done += 1
        except csv.Error:
            raise open_quote(before + done + 1) from None
    return rows


def open_quote(row: int) -> ValueError:
    return ValueError(f'row {row} opens a quote (") that is not closed')


def _json_list(text: str) -> Table:
    with decoding("JSON file"):
        return from_records(json.loads(text))


def _networkx_edge(line: str) -> dict[str, Any]:
    source, target, attributes = line.split(None, 2)
    return {"source": source, "target": target, **ast.literal_eval(attributes.strip())}


def _records(text: str, parse: Callable[[str], Any]) -> Table:
    records = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip() and not line.startswith("# "):
            try:
                records[number] = {**parse(line)}
            except (ValueError, TypeError, SyntaxError, RecursionError):
                raise ValueError(f"row {number} is not a record with named values: {quote(line)}") from None
    table = from_records(list(records.values()))
    return replace(table, rows=np.array(list(records)))
