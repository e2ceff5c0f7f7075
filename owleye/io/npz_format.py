"""The arrays of a .npz file, with sparse matrices put together from their parts. Nothing is unpickled."""

import math
import zipfile
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse as sp
from numpy.lib import format as npy

from owleye import memory
from owleye.io.errors import decoding, quote
from owleye.io.fields import Field, compressed_field

_PARTS = ("data", "indices", "indptr")


def npz_fields(file: BinaryIO) -> dict[str, Field]:
    """The arrays of an open file. They load while it is open."""
    with decoding(".npz file"):
        archive = zipfile.ZipFile(file)
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        fields = {member.filename.removesuffix(".npy"): _field(archive, member) for member in members}

    # `adj_data`, `adj_indices`... or `adj_matrix.data`..., or the bare names of `scipy.sparse.save_npz`
    for prefix in [key.removesuffix("shape") for key in fields if key.endswith("shape")]:
        if prefix + "indptr" in fields:
            layout = fields.pop(prefix + "format").load().item() if prefix + "format" in fields else "csr"
            if layout not in ("csr", "csc", b"csr", b"csc"):
                raise ValueError(
                    f"sparse matrices in the format {quote(layout)} are not read; save it as CSR"
                )
            keys = [prefix + part for part in _PARTS]
            kind = sp.csc_matrix if layout in ("csc", b"csc") else sp.csr_matrix
            matrix = compressed_field(dict(fields), prefix + "shape", keys, kind)
            fields = {key: field for key, field in fields.items() if key not in (*keys, prefix + "shape")}
            fields[prefix.rstrip("._") or "adj"] = matrix
    if fields.keys() >= {"row", "col", "data", "shape", "format"}:
        parts = {key: fields.pop(key) for key in ("row", "col", "data", "shape", "format")}
        fields["adj"] = compressed_field(parts, "shape", ["data", "row", "col"], _coordinates)
    return fields


def _coordinates(arrays: tuple[np.ndarray, ...], shape: tuple[int, int]) -> Any:
    return sp.coo_matrix((arrays[0], arrays[1:]), shape)


def _field(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Field:
    with archive.open(member) as stream:
        major, _ = npy.read_magic(stream)
        shape, _, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(stream)
        size = math.prod(shape) * dtype.itemsize
        if not dtype.hasobject and stream.tell() + size != member.file_size:
            raise ValueError(f"the size of {quote(member.filename)} does not match its shape")
    return Field(shape, partial(_load, archive, member, dtype))


def _load(archive: zipfile.ZipFile, member: zipfile.ZipInfo, dtype: np.dtype) -> np.ndarray:
    name = quote(member.filename.removesuffix(".npy"))
    if dtype.hasobject:
        raise ValueError(f"{name} is pickled, which could run code and is never loaded; save plain arrays")
    memory.require(member.file_size, f"the array {name}")
    with decoding(".npz file"), archive.open(member) as stream:
        values: np.ndarray = npy.read_array(stream, allow_pickle=False)
    return values.astype(dtype.newbyteorder("="), copy=False)
