"""Calls the loops in the `csrc` folders of `arrays` and `statistics`, which are built into one library."""

import ctypes
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

Bytes: TypeAlias = NDArray[np.uint8]
Ints: TypeAlias = NDArray[np.int32]
Words: TypeAlias = NDArray[np.uint32]
Hashes: TypeAlias = NDArray[np.uint64]
Halves: TypeAlias = NDArray[np.float16]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]

_library = ctypes.CDLL(cast(Any, find_spec("owleye.arrays._loops")).origin)


class _Span(ctypes.Structure):
    _fields_ = (("first", ctypes.c_int64), ("end", ctypes.c_int64))

    @classmethod
    def from_param(cls, span: Any) -> Any:
        return cls(span.start, span.stop)


_ARRAYS = {Bytes: "u1", Ints: "i4", Words: "u4", Hashes: "u8", Halves: "f2", Floats: "f4", Doubles: "f8"}
_C_TYPES: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, slice: _Span} | {
    alias: np.ctypeslib.ndpointer(dtype, flags=("C_CONTIGUOUS", "ALIGNED"))
    for alias, dtype in _ARRAYS.items()
}


def compiled(declaration: F) -> F:
    """The C function with this one's name and parameters. It runs without the interpreter's lock.

    An array of another type, or with gaps, is refused. Any other class converts itself, by `from_param`.
    """
    *parameters, result = declaration.__annotations__.values()
    function: Any = _library[declaration.__name__.lstrip("_")]
    function.argtypes, function.restype = [_C_TYPES.get(it, it) for it in parameters], _C_TYPES.get(result)
    return cast(F, function)
