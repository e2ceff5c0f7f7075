"""Errors that name the file they are about, on one line."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from owleye.memory import TooLargeError


class InputError(ValueError):
    """A file that cannot be read. The message names it and the cause."""


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn what goes wrong in the block into an `InputError` about `path`."""
    try:
        yield
    except (InputError, ConnectionError):  # a lost cluster is not the file's fault
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except MemoryError as error:
        raise TooLargeError(f"{path}: ran out of memory while reading it") from error
    except (OSError, ValueError) as error:
        cause = printable(getattr(error, "strerror", None) or str(error))
        raise InputError(f"{path}: {cause}") from error


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Around another library's parser, which may warn of or raise anything when a file is damaged."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (MemoryError, TooLargeError):
        raise
    except Exception as error:
        raise ValueError(f"damaged or truncated {what} ({str(error).strip()})") from error


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would act on."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def quote(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[object], most: int | None = 20, whole: bool = False) -> str:
    """Quoted names for a message. Long ones are cut short, unless they are wanted `whole`, as paths are."""
    quoted = [repr(str(name)) if whole else quote(name) for name in names]
    more = f" and {len(quoted) - most:,} more" if most and len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more or "none"
