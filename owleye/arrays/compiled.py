"""Calls the loops in the `csrc` folders of `arrays` and `statistics`, which are built into one library."""

import ctypes
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, TypeAlias, TypeVar, cast, get_args, get_origin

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


_PLAIN = {int: ctypes.c_int64, float: ctypes.c_double, slice: _Span}


def compiled(declaration: F) -> F:
    """The C function with this one's name and parameters. It runs without the interpreter's lock.

    An array of another type, or with gaps, is refused. Any other class converts itself, by `from_param`.
    """
    *parameters, result = declaration.__annotations__.values()
    function = _library[declaration.__name__.lstrip("_")]
    function.argtypes, function.restype = [*map(_converter, parameters)], _PLAIN.get(result)
    return cast(F, function)


def _converter(annotation: Any) -> Any:
    if get_origin(annotation) is None:
        return _PLAIN.get(annotation, annotation)
    (dtype,) = get_args(get_args(annotation)[1])
    return np.ctypeslib.ndpointer(dtype, flags=("C_CONTIGUOUS", "ALIGNED"))
