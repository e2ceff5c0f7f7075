"""Write files whole or not at all, and never over an input."""

import glob
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from owleye import folders

PART = "part-*.parquet"  # the files of an output that is a folder


class OutputError(ValueError):
    """The output cannot be written where it was asked for."""


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str] | None] = ()) -> None:
    """Refuse an output that could not be written, or that would replace one of `inputs`.

    An input that is a folder stands for its tables, and a pattern for the files that it matches: those of
    now, and those that it would have once the output is there. `None` is skipped.
    """
    path = Path(path)
    target = Path(os.path.realpath(path))
    if os.path.isdir(path):
        raise OutputError(f"{path}: is a folder; name a file to write")
    if is_stream(path):
        return
    if not os.path.isdir(target.parent):
        raise OutputError(f"{path}: the folder {target.parent} does not exist")
    named = [str(given) for given in inputs if given is not None]
    patterns = [name for name in named if not os.path.exists(name)]
    for pattern in patterns:
        if _would_match(target, pattern):
            raise OutputError(f"{path}: matches the input {pattern}; choose another output")
    matches = (match for pattern in patterns for match in glob.glob(pattern, recursive=True))
    for source in map(Path, (*named, *matches)):
        if os.path.isdir(source):
            if folders.would_read(source.resolve(), target):
                raise OutputError(
                    f"{path}: names a table of the input folder {source}; choose another output"
                )
            files = _tables_in(source) if os.path.exists(path) else []  # which may be links to it
        else:
            files = [source, *source.parents]  # the input may be a part of an archive
        if os.path.exists(path) and any(os.path.exists(file) and path.samefile(file) for file in files):
            raise OutputError(f"{path}: is also an input; choose another output")
    if not os.access(target.parent, os.W_OK) or (os.path.exists(target) and not os.access(target, os.W_OK)):
        raise OutputError(f"{path}: no permission to write there")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which becomes `path` if the block ends well.

    The old file's permissions carry over and a link is written through. A failure of the disk is an
    `OutputError`.
    """
    path = Path(path)
    check_output(path)
    try:
        if is_stream(path):  # renaming over /dev/null or a named pipe would destroy it
            with tempfile.TemporaryDirectory() as folder:
                yield Path(folder, path.name)
                with open(Path(folder, path.name), "rb") as whole, open(path, "ab") as stream:
                    shutil.copyfileobj(whole, stream)
            return
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".{secrets.token_hex(6)}.{path.name[-50:]}")
        temporary.touch(exist_ok=False)
        try:
            mode = (target if target.exists() else temporary).stat().st_mode & 0o777
            temporary.chmod(mode | 0o600)
            yield temporary
            with open(temporary, "rb+") as written:
                os.fsync(written.fileno())
            temporary.chmod(mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except ConnectionError:  # a closed pipe, or a lost cluster
        raise
    except OSError as error:
        raise OutputError(f"{path}: could not be written: {error.strerror or error}") from error


def is_folder_name(path: str | os.PathLike[str]) -> bool:
    """Where an output may be a folder: one that is there, or a new name with a slash or no extension."""
    is_plain = not (Path(path).suffix or os.path.exists(path) or is_stream(Path(path)))
    return os.path.isdir(path) or os.fspath(path).endswith(os.sep) or is_plain


def check_output_folder(
    path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str] | None] = ()
) -> None:
    """As `check_output`. A folder that is there may hold nothing but an earlier output, which is replaced."""
    target, inputs = Path(os.path.realpath(path)), list(inputs)
    if target.exists() and not target.is_dir():
        raise OutputError(f"{path}: is a file, and not a folder")
    if not target.exists():
        check_output(path, inputs)
    elif not (os.access(target.parent, os.W_OK) and os.access(target, os.W_OK)):
        raise OutputError(f"{path}: no permission to write there")
    if target == Path.cwd():
        raise OutputError(
            f"{path}: is the current folder, and an output is replaced whole; name one inside it"
        )
    for source in (Path(os.path.realpath(each)) for each in inputs if each is not None):
        if target in (source, *source.parents):
            raise OutputError(f"{path}: holds an input; choose another output")
        part = target / PART.replace("*", "0")
        if folders.would_read(source, part) if source.is_dir() else _would_match(part, str(source)):
            raise OutputError(f"{path}: its files would count as part of the input; choose another output")
    for file in target.iterdir() if target.is_dir() else ():
        if not (file.match(PART) and file.is_file() and _holds_scores(file)):
            raise OutputError(
                f"{path}: holds {file.name}, which is no part of earlier scores; choose another output"
            )


@contextmanager
def replacing_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a new, hidden folder, which becomes `path` if the block ends well."""
    check_output_folder(path)
    target = Path(os.path.realpath(path))
    temporary, old = (target.with_name(f".{secrets.token_hex(6)}.{target.name[-50:]}") for _ in range(2))
    try:
        temporary.mkdir()
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        check_output_folder(path)  # a file may have been put there meanwhile
        if target.exists():
            target.rename(old)
        temporary.rename(target)
    except ConnectionError:
        raise
    except OSError as error:
        raise OutputError(f"{path}: could not be written: {error.strerror or error}") from error
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for folder in temporary, old:
            shutil.rmtree(folder, ignore_errors=True)


def _holds_scores(file: Path) -> bool:
    """Spark names its files as we do, and those must not be lost."""
    import pyarrow.parquet as pq

    try:
        return bool(pq.read_schema(file).names[:4] == ["node", "score", "rank", "flagged"])
    except (OSError, ValueError):
        return False


def _would_match(path: Path, pattern: str) -> bool:
    return any(path.match(os.path.realpath(form)) for form in (pattern, pattern.replace("**/", "")))


def is_stream(path: Path) -> bool:
    descriptor = os.path.abspath(path).startswith(
        ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
    )
    return descriptor or (os.path.exists(path) and not os.path.isfile(path))


def _tables_in(folder: Path) -> list[Path]:
    try:
        found = folders.contents(folder, "edges")
    except (OSError, ValueError):  # which reading it will report, before anything is written
        return []
    return found.tables + found.nodes
