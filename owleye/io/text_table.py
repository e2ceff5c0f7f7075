"""A text file as a `Table`. Libraries find its encoding and its separator, and split it."""

import ast
import csv
import io
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import charset_normalizer
import clevercsv
import numpy as np

from owleye.io import grid
from owleye.io.errors import decoding, quote
from owleye.io.table import Table, from_records

_SEPARATORS = [",", ";", "\t", "|", " "]
_HEAD = 1 << 14  # characters that the separator is found from
csv.field_size_limit(2**31 - 1)  # a cell may hold a long list of numbers


def read_text(data: bytes, is_header: grid.HeaderTest, header: bool | None) -> Table:
    # Ids look like noise, which the library would hold against an encoding; so no noise is too much.
    found = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e9)
    match = min(found, key=lambda each: each.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise ValueError("not a table in UTF-8, UTF-16 or Windows-1252, nor a graph file that OwlEye knows")
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    head, ended = str(match).lstrip()[:_HEAD], str(match).endswith(("\n", "\r"))
    del found, match

    def lines() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")

    if re.match(r'\[\s*\{\s*"', head):
        with decoding("JSON file"):
            return from_records(json.load(lines()))
    if re.match(r'\{\s*"', head):
        return _records(lines(), json.loads)
    if re.match(r"(# .*\n)*[^\s,;]+ \S+ \{['}]", head):
        return _records(lines(), _networkx_edge)

    first = next(iter(head.splitlines()), "")
    # A header that is known shows the separator, or that there is one column.
    known = [","] if is_header([first]) else [it for it in _SEPARATORS if is_header(first.split(it))]
    sample = head.rpartition("\n")[0] if len(head) == _HEAD and "\n" in head else head
    dialect = clevercsv.Detector().detect(sample or ",", delimiters=known or _SEPARATORS)
    separator = (dialect and dialect.delimiter) or (known or _SEPARATORS)[0]
    # Spaces belong to a cell, unless the file shows that they are layout.
    padded = separator == " " or f"{separator} " in first or f'"{separator} "' in head
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=padded)
    rows = grid.gathered(reader)
    if reader.line_num > len(rows):  # a cell holds a line break, or a stray quote has swallowed rows
        done = 0
        try:
            for _ in csv.reader(lines(), delimiter=separator, skipinitialspace=padded, strict=True):
                done += 1
        except csv.Error:
            raise ValueError(f'row {done + 1} opens a quote (") that is not closed') from None
    table = grid.from_rows(rows, is_header, header, separator)
    if not ended and len(rows) in table.rows[-1:] and len(rows[-1]) < len(table.columns):
        raise ValueError(f"row {len(rows)} has {len(rows[-1])} of {len(table.columns)} cells, as if cut off")
    table.notes += ["read as Windows-1252"] * (encoding == "cp1252")
    return table


def _networkx_edge(line: str) -> dict[str, Any]:
    source, target, attributes = line.split(None, 2)
    return {"source": source, "target": target, **ast.literal_eval(attributes.strip())}


def _records(lines: Iterable[str], parse: Callable[[str], Any]) -> Table:
    records = {}
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith("# "):
            try:
                records[number] = {**parse(line)}
            except (ValueError, TypeError, SyntaxError, RecursionError):
                raise ValueError(
                    f"row {number} is not a record like the first: {quote(line.strip())}"
                ) from None
    table = from_records(list(records.values()))
    return replace(table, rows=np.array(list(records)))
