"""The numeric and sparse arrays of a MATLAB file (versions 5 to 7).

`scipy.io.loadmat` uses a file's type codes and sizes unchecked, and one flipped bit can crash it.
"""

import math
import os
import struct
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse as sp

from owleye import memory
from owleye.io.errors import quote
from owleye.io.fields import Field

_HEADER_SIZE = 128
_ORDERS = {b"\0\1IM": "<", b"\1\0MI": ">"}
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
    16: "u1",
}
_MATRIX, _COMPRESSED = 14, 15
_SPARSE, _NUMERIC, _OPAQUE = 5, range(6, 16), 17  # array classes
_LOGICAL, _COMPLEX = 0x200, 0x800
_PEEK = 1024  # bytes; enough for an array's class, shape and name
_BEST_DEFLATE_RATIO = 1040


def mat_fields(file: BinaryIO) -> dict[str, Field]:
    """The variables of an open file. They load while it is open."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(_HEADER_SIZE)
    if header.startswith(b"MATLAB 7.3"):
        raise ValueError("MATLAB 7.3 files (HDF5) are not read; save it again with save(..., '-v7')")
    if header[124:] not in _ORDERS:
        raise _damaged("its header is incomplete")
    order = _ORDERS[header[124:]]
    fields = {}
    start = _HEADER_SIZE
    while start < end:
        file.seek(start)
        kind, size = _tag(file.read(8), order)
        if start + 8 + size > end:
            raise _damaged("it ends early, as if truncated")
        if kind not in (_MATRIX, _COMPRESSED):
            raise _damaged(f"unexpected bytes at offset {start:,}")
        body = partial(_body, file, order, start + 8, size, kind == _COMPRESSED)
        variable = _Variable(body(peek=True), order)
        if variable.name:
            numeric = variable.kind == _SPARSE or variable.kind in _NUMERIC
            fields[variable.name] = Field(variable.shape if numeric else (), partial(_load, body, order))
        start += 8 + size
    return fields


def _damaged(cause: str) -> ValueError:
    return ValueError(f"damaged MATLAB file: {cause}")


def _tag(data: bytes | memoryview, order: str) -> tuple[int, int]:
    if len(data) < 8:
        raise _damaged("it ends early, as if truncated")
    return struct.unpack_from(order + "II", data)


def _body(file: BinaryIO, order: str, start: int, size: int, compressed: bool, peek: bool) -> memoryview:
    file.seek(start)
    memory.require(0 if peek else size, "an array")
    data = file.read(min(size, 64 * _PEEK) if peek else size)
    if not compressed:
        return memoryview(data)
    try:
        head = zlib.decompressobj().decompress(data[: 64 * _PEEK], _PEEK)
        kind, length = _tag(head, order)
        if kind != _MATRIX or length > _BEST_DEFLATE_RATIO * size:
            raise _damaged("a compressed array is not what it claims to be")
        if peek:
            return memoryview(head)[8:]
        memory.require(2 * length, "a compressed array")
        inflater = zlib.decompressobj()
        whole = inflater.decompress(data, length + 16)
    except zlib.error:
        raise _damaged("a compressed array is corrupt") from None
    if not inflater.eof:  # where the checksum is verified
        raise _damaged("a compressed array is corrupt")
    return memoryview(whole)[8:]


def _load(body: Callable[..., memoryview], order: str) -> Any:
    return _Variable(body(peek=False), order).values()


class _Variable:
    """Reads one variable's elements in turn: class, shape, name, then the values."""

    def __init__(self, data: memoryview, order: str) -> None:
        self.rest, self.order = data, order
        flags = self.integers()
        if len(flags) != 2:
            raise _damaged("an array has no class")
        self.flags = int(flags[0])
        self.kind = self.flags & 0xFF
        self.shape = () if self.kind == _OPAQUE else tuple(self.integers().tolist())
        if min(self.shape, default=0) < 0:
            raise _damaged("an array has a negative size")
        self.name = self.element().tobytes().decode(errors="replace")

    def element(self, as_bytes: bool = False) -> np.ndarray:
        kind, size = _tag(self.rest, self.order)
        start, stop = 8, 8 + size + -size % 8
        if kind >> 16:  # up to four bytes share their tag's eight
            kind, size, start, stop = kind & 0xFFFF, kind >> 16, 4, 8
        data, self.rest = self.rest[start:stop][:size], self.rest[stop:]
        if kind not in _TYPES or len(data) != size:
            raise _damaged("an array's type or size is wrong")
        return np.frombuffer(data, np.uint8 if as_bytes else self.order + _TYPES[kind])

    def integers(self) -> np.ndarray:
        values = self.element()
        if values.dtype.kind == "f":
            raise _damaged("an array's indices are not integers")
        return values

    def values(self) -> Any:
        if self.flags & _COMPLEX or not (self.kind == _SPARSE or self.kind in _NUMERIC):
            raise ValueError(f"{quote(self.name)} is not an array of real numbers")
        if self.kind != _SPARSE:
            values = self.element()
            if values.size != math.prod(self.shape):
                raise _damaged(f"{quote(self.name)} does not fill its shape {self.shape}")
            return values.reshape(self.shape, order="F")
        rows, starts = self.integers(), self.integers()
        if len(self.shape) != 2 or len(starts) != self.shape[1] + 1:
            raise _damaged(f"{quote(self.name)} does not fill its shape {self.shape}")
        count = max(0, int(starts[-1]))
        # MATLAB tags the one-byte values of a logical sparse array as doubles.
        values = self.element(as_bytes=bool(self.flags & _LOGICAL) and len(self.rest) < 8 + 8 * count)
        values = values[:count].astype(values.dtype.newbyteorder("="))
        return sp.csc_matrix((values, rows[:count].copy(), starts.copy()), self.shape)
