"""The rows of an edge table as events: the nodes at their ends, and their other columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from owleye.io import cells, headings
from owleye.io.end_types import end_types
from owleye.io.errors import listing, quote
from owleye.io.event_data import MAX_RELATIONS, EventData
from owleye.io.roles import Roles
from owleye.io.table_features import barred
from owleye.io.table_file import Table, read_table, with_header_as_data


@dataclass(frozen=True)
class EdgeTable:
    table: Table  # without the end columns
    ends: list[str]  # the source column, then the target columns
    names: pa.Array  # of the nodes, in the order that they first appear; two types may share one
    types: np.ndarray  # [nodes] places in `type_names`
    type_names: list[str]
    codes: np.ndarray  # [ends, rows] places in `names`, or -1 where one of several targets is empty

    def first_row(self, code: int) -> int:
        return int(self.table.rows[(self.codes == code).any(axis=0).argmax()])


def read_edges(source: Any, roles: Roles, has_node_table: bool) -> EdgeTable:
    named = roles.source, next(iter(roles.targets), None)
    table = read_table(source, lambda row: headings.edge_ends(row, *named) is not None)
    columns = list(table.columns)
    if roles.source is not None:
        headings.require(columns, roles.source, "--source")
    more = [headings.require(columns, wanted, "--target") for wanted in roles.targets][1:]
    pair = headings.edge_ends([name for name in columns if name not in more], *named)
    if pair is None and not more:
        if not _begins_with_an_edge(table):
            raise ValueError(
                f"no source and target among the columns {listing(columns)}; "
                "name them with --source and --target"
            )
        if len(columns) > 2:
            raise ValueError("the table has no header; add a first row such as source,target,amount")
        pair = "source", "target"
        table = with_header_as_data(table, pair)
    if pair is None:
        raise ValueError(f"name one --source and distinct --target columns among {listing(columns)}")
    ends = [*pair, *more]
    if len(set(ends)) < len(ends):
        raise ValueError(f"--source and --target name the column {quote(max(ends, key=ends.count))} twice")

    names, codes = _encoded(table, ends)
    of_ends = end_types(ends, codes, names, roles.types, has_node_table)
    type_names = list(dict.fromkeys(of_ends))
    # A node is a name and a type.
    kinds = np.array([type_names.index(name) for name in of_ends])
    keys = np.where(codes < 0, -1, codes.astype(np.int64) * len(type_names) + kinds[:, None])
    first = np.full(len(names) * len(type_names) + 1, keys.size)
    for side, row in enumerate(keys):
        np.minimum.at(first, row, np.arange(side, keys.size, len(ends)))
    order = first[:-1].argsort()[: np.count_nonzero(first[:-1] < keys.size)]
    places = np.full(len(first), -1, np.int32)
    places[order] = np.arange(len(order))
    rest = replace(
        table, columns={name: column for name, column in table.columns.items() if name not in ends}
    )
    return EdgeTable(
        rest, ends, names.take(order // len(type_names)), order % len(type_names), type_names, places[keys]
    )


def _encoded(table: Table, ends: list[str]) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids, and [ends, rows] places among them. A row need not fill each of several targets."""
    filled = np.ones((len(ends), len(table.rows)), bool)
    if len(ends) > 2:
        filled[1:] = [cells.is_filled(table.columns[name]) for name in ends[1:]]
        filled[1] |= ~filled[1:].any(axis=0)  # a row with no target at all is reported as empty
    parts = (
        cells.names(
            table if rows.all() else replace(table, columns={name: table.columns[name]}).only(rows), name
        )
        for name, rows in zip(ends, filled, strict=True)
    )
    columns = cells.comparable(*parts)
    joined = pa.chunked_array([chunk for column in columns for chunk in column.chunks], columns[0].type)
    encoded = joined.dictionary_encode().combine_chunks()
    codes = np.full(filled.shape, -1, np.int32)
    codes[filled] = np.asarray(encoded.indices)
    return encoded.dictionary, codes


def _begins_with_an_edge(table: Table) -> bool:
    first, columns = table.header[:2], list(table.columns.values())[:2]
    if len(first) < 2:
        return False
    recurs = any(pc.any(pc.is_in(column, pa.array(first))).as_py() for column in columns)
    return recurs or all(name.isdecimal() for name in first)


def refuse_stray_spaces(edges: EdgeTable) -> None:
    """With no node table to ask, 'a ' beside 'a' may be a slip or another node."""
    if edges.table.separator is None:
        return
    trimmed = pc.utf8_trim_whitespace(edges.names)
    padded = pc.not_equal(trimmed, edges.names)
    if (
        pc.any(padded).as_py()
        and (twins := np.asarray(pc.and_(padded, pc.is_in(trimmed, edges.names)))).any()
    ):
        code = int(twins.argmax())
        raise ValueError(
            f"row {edges.first_row(code)}: {quote(edges.names[code])} and {quote(trimmed[code])} "
            "differ only in spaces; remove them, or list the nodes in a --nodes table"
        )


def event_data(table: Table, roles: Roles, rows: np.ndarray | slice) -> EventData:
    """What the columns of a table say about events that come from its `rows`."""
    data = EventData(list(table.columns), roles)
    named = {data.time, *data.values}
    columns = [name for name in table.columns if name not in data.ignored]
    for name in filter(data.ignored.__contains__, table.columns):
        data.skip(name, "--ignore")
    for name in (
        [data.label]
        if data.label
        else headings.label_candidates(name for name in columns if name not in named)
    ):
        try:
            data.labels = name, cells.labels(table, name)[rows]
        except ValueError:
            if data.label:
                raise
        else:
            columns.remove(name)
            break
    for name in columns:
        if name not in named and (
            reason := barred(table, name)
            or (headings.is_code(name) and not headings.is_relation(name) and "a code")
        ):
            data.skip(name, reason)
        elif (
            name not in named
            and not data.relations
            and headings.is_relation(name)
            and (kinds := _categories(table, name))
        ):
            data.relations = quote(name), kinds[0][rows], kinds[1]
        elif name not in named and headings.is_other_date(name):
            data.skip(name, "about an account or an outcome")
        elif (moments := cells.seconds(table, name)) is not None:
            data.add_times(name, moments[rows])
        elif (name == data.time or headings.is_time(name)) and (
            clock := cells.clock_seconds(table, name)
        ) is not None:
            data.add_times(name, clock[rows])
            data.clock = data.clock or name
        elif (values := _numbers(table, name)) is not None:
            data.add_array(name, values[rows])
        else:
            data.skip(name, "not numbers")
    return data


def _numbers(table: Table, name: str) -> np.ndarray | None:
    column = table.columns[name]
    if pa.types.is_duration(column.type):
        return cells.clock_seconds(table, name)
    return cells.vectors(table, name) if pa.types.is_nested(column.type) else cells.numbers(table, name)


def _categories(table: Table, name: str) -> tuple[np.ndarray, list[str]] | None:
    if pa.types.is_nested(table.columns[name].type):
        return None
    encoded = cells.words(table.columns[name]).fill_null("").dictionary_encode().combine_chunks()
    if len(encoded.dictionary) > MAX_RELATIONS:
        return None
    names, places = np.unique(np.array(encoded.dictionary.to_pylist(), object), return_inverse=True)
    return places[np.asarray(encoded.indices)], names.tolist()
