"""The byte layout of the files that `dgl.save_graphs` writes.

DGL's own loader believes every size and index in a file, so a damaged one can crash the process.
Hence this parser.

Numbers are little-endian and 64 bits wide unless stated, and a list or a string follows its length.

    file      magic, version, kind, graph count; from byte 4096: offset of the graphs, named arrays,
              the graphs, a list of their offsets, that list's size in bytes
    graph     magic, schema, list of relations, list of node counts, a list of named arrays for each
              node type, the same for each relation, node type names, relation names
    schema    magic, a CSR matrix whose entries are the relations between node types
    relation  magic, stored formats, allowed formats, then a schema and a matrix for each stored format
    matrix    magic, columns, rows, three arrays, one flag byte (CSR) or two (COO)
    array     magic, 16 unused bytes, rank (32 bits), type, shape, size in bytes, values

Version 1 (DGL 0.4) holds one CSC matrix for each graph, and lists their offsets first.
"""

import math
import os
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, TypeVar

import numpy as np

from owleye import memory
from owleye.arrays import threads
from owleye.data.checks import require_room
from owleye.io.fields import Field
from owleye.io.typed import Edges, NodeType, Relation

T = TypeVar("T")

MAGIC = struct.pack("<Q", 0xDD2E4FF046B4A13F)
_GRAPH = 0xDD589FBE35224ABF
_SCHEMA = 0xDD3C5FFE20046ABF
_RELATION = 0xDD2E60F0F6B4A127
_CSR = 0xDD6CD31205DFF127
_COO = 0xDD61FFD305DFF127
_ARRAY = 0xDD5E40F096B4A13F
HEADER_SIZE = 4096
_ARRAY_HEADER = struct.Struct("<QiiiBBH")  # reserved, device type and number, rank, type code, bits, lanes
_BFLOAT16 = (4, 16)
_TYPES = {
    **{(0, 8 * size): f"<i{size}" for size in (1, 2, 4, 8)},
    **{(1, 8 * size): f"<u{size}" for size in (1, 2, 4, 8)},
    **{(2, 8 * size): f"<f{size}" for size in (2, 4, 8)},
    _BFLOAT16: "<u2",
    (5, 64): "<c8",
    (5, 128): "<c16",
    (6, 8): "<u1",  # bool
}
_FORMAT_BITS = {1: "coo", 2: "csr", 4: "csc"}
_FORMAT_NUMBERS = {1: "coo", 2: "csr", 3: "csc"}  # before DGL 1.0, a file held one format


@dataclass(frozen=True)
class StoredGraph:
    """One graph of a file. Its arrays load while the file is open."""

    types: Mapping[str, NodeType]
    relations: Sequence[Relation]
    extras: Mapping[str, Field]  # what DGL calls the file's labels


@dataclass(frozen=True)
class _Matrix:
    shape: tuple[int, int]
    compressed: bool
    rows: Field  # offsets, if compressed
    columns: Field
    numbers: Field  # of the edges

    def entries(self) -> Edges:
        require_room(max(self.shape), self.columns.shape[0])
        columns = _indices(self.columns, self.shape[1])
        if not self.compressed:
            return _indices(self.rows, self.shape[0]), columns
        starts = _whole(self.rows)
        if starts[0] != 0 or starts[-1] != len(columns) or (starts[1:] < starts[:-1]).any():
            raise _damaged("its edge offsets do not add up")
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), np.diff(starts)), columns

    def edges(self, transposed: bool, numbered: bool) -> Edges:
        """If `numbered`, in the order of the edges' numbers, which is that of their data."""
        rows, columns = self.entries()
        if numbered and self.numbers.shape != (0,):
            numbers = _indices(self.numbers, len(rows))
            if numbers.shape != rows.shape or not np.bincount(numbers, minlength=len(rows)).all():
                raise _damaged("its edges are misnumbered")
            order = np.argsort(numbers)
            rows, columns = rows[order], columns[order]
        return (columns, rows) if transposed else (rows, columns)


def _damaged(cause: str) -> ValueError:
    return ValueError(f"damaged DGL file: {cause}")


def _whole(field: Field) -> np.ndarray:
    values: np.ndarray = field.load()
    if values.dtype.kind != "i":
        raise _damaged("its edge ids are not integers")
    return values


def _indices(field: Field, count: int) -> np.ndarray:
    values = _whole(field)
    for extreme in threads.extremes(values) if len(values) else ():
        if not 0 <= extreme < count:
            raise _damaged(f"an edge names node {extreme}, out of range for {count:,} nodes")
    return threads.cast(values, np.int32)


class _Parser:
    """Walks the layout, holding every size against the bytes that are left."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = file.seek(0, os.SEEK_END)
        self.at = 0

    def skip(self, size: int) -> int:
        if not 0 <= size <= self.size - self.at:
            raise _damaged("it ends early, as if truncated")
        self.at += size
        return self.at - size

    def take(self, size: int) -> bytes:
        self.file.seek(self.skip(size))
        return self.file.read(size)

    def number(self) -> int:
        return int.from_bytes(self.take(8), "little")

    def expect(self, magic: int) -> None:
        if self.number() != magic:
            raise _damaged(f"unexpected bytes at offset {self.at - 8:,}")

    def list_of(self, item: Callable[[], T]) -> list[T]:
        count = self.number()
        if 8 * count > self.size - self.at:
            raise _damaged("it ends early, as if truncated")
        return [item() for _ in range(count)]

    def text(self) -> str:
        size = self.number()
        if size > 1 << 16:
            raise _damaged(f"a name of {size:,} bytes")
        return self.take(size).decode(errors="replace")

    def array(self) -> Field:
        self.expect(_ARRAY)
        *_, rank, code, bits, lanes = _ARRAY_HEADER.unpack(self.take(_ARRAY_HEADER.size))
        if not 0 <= rank <= 32 or lanes != 1 or (code, bits) not in _TYPES:
            raise _damaged(f"an array of unknown type at offset {self.at:,}")
        shape = tuple(self.number() for _ in range(rank))
        size = self.number()
        if size != math.prod(shape) * bits // 8:
            raise _damaged(f"an array's size does not match its shape {shape}")
        start = self.skip(size)

        def load() -> np.ndarray:
            memory.require(size, f"an array of shape {shape}")
            values = np.empty(size, np.uint8)
            self.file.seek(start)
            if self.file.readinto(values) != size:  # type: ignore[attr-defined]
                raise _damaged("it changed while it was read")
            values = values.view(_TYPES[code, bits]).reshape(shape)
            return (values.astype(np.uint32) << 16).view(np.float32) if (code, bits) == _BFLOAT16 else values

        return Field(shape, load)

    def named_arrays(self) -> dict[str, Field]:
        return dict(self.list_of(lambda: (self.text(), self.array())))

    def matrix(self, compressed: bool) -> _Matrix:
        self.expect(_CSR if compressed else _COO)
        width, height = self.number(), self.number()
        rows, columns, numbers = self.array(), self.array(), self.array()
        self.skip(1 if compressed else 2)
        if len(columns.shape) != 1 or rows.shape != ((height + 1,) if compressed else columns.shape):
            raise _damaged("its edge arrays differ in length")
        return _Matrix((height, width), compressed, rows, columns, numbers)

    def schema(self) -> _Matrix:
        self.expect(_SCHEMA)
        return self.matrix(compressed=True)

    def relation(self) -> tuple[tuple[int, int], Callable[[bool], Edges]]:
        """The counts of source and target nodes, and a loader of the edges."""
        self.expect(_RELATION)
        stored, _ = self.number(), self.number()
        if stored >> 32:
            formats = [name for bit, name in _FORMAT_BITS.items() if stored & bit]
        else:
            formats = [name for number, name in _FORMAT_NUMBERS.items() if stored == number]
        if not formats:
            raise _damaged("its edges are in no known format")
        matrices = []
        for name in formats:
            self.schema()
            matrices.append(self.matrix(compressed=name != "coo"))
        first = matrices[0]
        if formats[0] == "csc":
            return (first.shape[1], first.shape[0]), partial(first.edges, True)
        return first.shape, partial(first.edges, False)

    def graph(self, extras: Mapping[str, Field]) -> StoredGraph:
        self.expect(_GRAPH)
        schema = self.schema()
        edges, counts = self.list_of(self.relation), self.list_of(self.number)
        node_data, edge_data = self.list_of(self.named_arrays), self.list_of(self.named_arrays)
        type_names, names = self.list_of(self.text), self.list_of(self.text)
        if not (
            len(counts) == len(node_data) == len(type_names) == schema.shape[0] == schema.shape[1]
            and len(edges) == len(edge_data) == len(names) == schema.columns.shape[0]
        ):
            raise _damaged("its lists of node types and relations differ in length")
        if len(set(type_names)) < len(type_names):
            raise ValueError("the file holds a sampled block, with separate source and target nodes")
        numbers = _whole(schema.numbers).ravel().tolist() or list(range(len(names)))
        if sorted(numbers) != list(range(len(names))):
            raise _damaged("its relations are misnumbered")
        relations = []
        for number, source, target in sorted(zip(numbers, *schema.entries(), strict=True)):
            shape, load = edges[number]
            if shape != (counts[source], counts[target]):
                raise _damaged("its node counts disagree")
            data = edge_data[number]
            ends = partial(load, bool(data))
            relations.append(Relation(type_names[source], names[number], type_names[target], ends, data))
        return StoredGraph(
            dict(zip(type_names, map(NodeType, counts, node_data), strict=True)), relations, extras
        )

    def version_1_graph(self, extras: Mapping[str, Field]) -> StoredGraph:
        starts, sources, numbers = self.array(), self.array(), self.array()
        node_data, edge_data = self.named_arrays(), self.named_arrays()
        if len(starts.shape) != 1 or len(sources.shape) != 1 or not starts.shape[0]:
            raise _damaged("its edge arrays are misshapen")
        nodes = starts.shape[0] - 1
        matrix = _Matrix((nodes, nodes), True, starts, sources, numbers)
        relation = Relation("_N", "_E", "_N", partial(matrix.edges, True, bool(edge_data)), edge_data)
        return StoredGraph({"_N": NodeType(nodes, node_data)}, [relation], extras)


def parse(file: BinaryIO, index: int | None) -> StoredGraph:
    """The graph at `index` of an open file, which must hold just one if `index` is `None`."""
    parser = _Parser(file)
    parser.skip(len(MAGIC))
    version, _, count = parser.number(), parser.number(), parser.number()
    parser.skip(HEADER_SIZE - parser.at)
    if version == 1:
        count = parser.number()
        offsets, _, _ = (parser.list_of(parser.number) for _ in range(3))
        extras = parser.named_arrays()
    elif version == 2:
        first = parser.number()
        extras = parser.named_arrays()
        footer = 8 * count + 8
        parser.skip(parser.size - 8 - footer - parser.at)
        if parser.number() != count:
            raise _damaged("its closing index is missing, as if truncated")
        offsets = [parser.number() for _ in range(count)]
        if parser.number() != footer or offsets[:1] not in ([], [first]):
            raise _damaged("its closing index is missing, as if truncated")
    else:
        raise _damaged(f"version {version} of the format is unknown")
    if len(offsets) != count or not count:
        raise _damaged("it lists no graph")
    if index is None and count > 1:
        raise ValueError(f"the file holds {count:,} graphs: choose one with --index (0 to {count - 1})")
    if not 0 <= (index or 0) < count:
        raise ValueError(f"no graph at --index {index}; the file holds {count:,}, counted from 0")
    parser.at = offsets[index or 0]
    return parser.graph(extras) if version == 2 else parser.version_1_graph(extras)
