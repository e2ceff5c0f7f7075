"""Where input comes from: files, patterns, standard input, and the parts of folders and archives."""

import bz2
import fnmatch
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO

from owleye import folders, memory
from owleye.io import dgl_format
from owleye.io.errors import decoding, listing, naming

DGL, MAT, NPZ = "a DGL binary", "a .mat file", "a .npz file"
GRAPHML, MATRIX_MARKET, PARQUET, TEXT = "a GraphML file", "a Matrix Market file", "a Parquet file", "text"
FOLDER, ZIP, WORKBOOK, SHEET, FRAME = "a folder", "a zip archive", "a workbook", "a sheet", "a DataFrame"
BYTES_PER_BYTE = 8  # the text, its cells, and what is made of them

_PICKLE = "a pickle, which could run code and is never loaded; see owleye.as_graph"
_SIGNATURES = {
    re.escape(dgl_format.MAGIC): DGL,
    rb"MATLAB [57]\.|.{124}(\x00\x01IM|\x01\x00MI)": MAT,
    rb"PK(\x03\x04|\x05\x06)": ZIP,
    rb"PAR1": PARQUET,
    rb"%%?MatrixMarket": MATRIX_MARKET,
    rb"[^,]*?<graphml|.{0,3}<\?xml.*graphml": GRAPHML,
}
_REFUSED = {
    rb"version https://git-lfs": "a Git LFS pointer, and not the data; fetch that with `git lfs pull`",
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file; save it as a plain .xlsx",
    rb"\x89HDF": "an HDF5 file; save it as Parquet or .npz",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML, and not a table or GraphML",
}
_SUFFIXES = {".bin": DGL, ".dgl": DGL, ".mat": MAT, ".npz": NPZ, ".parquet": PARQUET, ".xlsx": WORKBOOK}
_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}


class EmptyFileError(ValueError):
    """Among the files of a log, it is a day on which nothing happened."""

    def __init__(self, message: str = "the file is empty") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Source:
    name: str
    load: Callable[[], Any]  # gives a path, bytes, a worksheet or a DataFrame
    path: Path | None = None  # absolute, of the file that it is or that holds it
    peek: Callable[[int], bytes] | None = None  # gives so many first bytes, if loading them all is costly

    @cached_property
    def content(self) -> Any:
        content = self.load()
        if not (isinstance(content, bytes) or (isinstance(content, Path) and not content.is_dir())):
            return content
        if not is_compressed(content):
            return content
        with streamed(content) as stream:
            size = 0
            while block := stream.read(1 << 24):  # measured first, and not yet kept
                memory.require(BYTES_PER_BYTE * (size := size + len(block)), "its first part")
            stream.seek(0)
            return stream.read()

    @property
    def file(self) -> Path | None:
        """Its path, if it is a whole file, and no part of one."""
        is_whole = not self.peek and self.path and self.path.is_file() and self.load() == self.path
        return self.path if is_whole else None

    def head(self, size: int) -> bytes:
        """Its first bytes. Of a compressed file, no more than these are unpacked."""
        if self.peek and not _packing(head := self.peek(size)):
            return head
        with streamed(self.load()) as stream:
            return stream.read(size)

    def open(self) -> BinaryIO:
        return _opened(self.content)

    @cached_property
    def kind(self) -> str:
        if not (self.peek or isinstance(given := self.load(), bytes | Path)):
            return FRAME if is_frame(given) else SHEET
        if self.path and self.path.is_dir():
            return FOLDER
        head = self.head(2048)
        kind = next((kind for start, kind in _SIGNATURES.items() if re.match(start, head, re.S)), TEXT)
        if kind == ZIP:
            names = " ".join(member.filename for member in self._members)
            if re.search(r"\.pkl( |$)", names):
                raise ValueError(f"this holds {_PICKLE}")
            return WORKBOOK if "xl/workbook.xml" in names else NPZ if ".npy" in names else ZIP
        if kind == TEXT:
            for start, what in _REFUSED.items():
                if re.match(start, head):
                    raise ValueError(f"this is {what}")
            if not head:
                raise EmptyFileError
            if expected := _SUFFIXES.get(Path(self.name).suffix.lower()):
                raise ValueError(f"not {expected}, or its first bytes are damaged")
        return kind

    @cached_property
    def _members(self) -> list[zipfile.ZipInfo]:
        with self.open() as file, decoding("zip archive"):
            return zipfile.ZipFile(file).infolist()

    def parts(self) -> dict[str, "Source"]:
        """What an archive or a workbook holds."""
        loaders: dict[str, Callable[[], Any]] = {}
        if self.kind == ZIP:
            files = [it for it in self._members if not re.search(r"(^|/)(\.|__MACOSX|$)", it.filename)]
            members = {it.filename: partial(self._unzipped, it) for it in files}
            return {name: Source(f"{self.name}/{name}", it, self.path, it) for name, it in members.items()}
        if self.kind == WORKBOOK:
            import openpyxl

            memory.require(2 * sum(member.file_size for member in self._members), "this workbook")
            with self.open() as file, decoding("workbook"):
                book = openpyxl.load_workbook(io.BytesIO(file.read()), read_only=True, data_only=True)
                for sheet in book.worksheets:
                    sheet.reset_dimensions()  # which some programs write wrongly
                loaders = {it.title: partial(book.__getitem__, it.title) for it in book if any(it.values)}
        return {name: Source(f"{self.name}/{name}", load) for name, load in loaders.items()}

    def _unzipped(self, member: zipfile.ZipInfo, most: int | None = None) -> bytes:
        memory.require(BYTES_PER_BYTE * (most or member.file_size), "unpacking it")
        with self.open() as file, decoding("zip archive"), zipfile.ZipFile(file).open(member) as stream:
            return stream.read(most or member.file_size + 1)


@dataclass
class Files:
    """The parts of one table. None has been opened, unless it is an archive or the only one."""

    parts: list[Source] = field(default_factory=list)
    nodes: list[Source] = field(default_factory=list)  # the parts of the node table that lies beside them
    notes: list[str] = field(default_factory=list)
    listed: bool = False  # whether they came from a folder, a pattern or a list


def is_frame(given: Any) -> bool:
    return hasattr(given, "columns") and hasattr(given, "iloc")


def has_default_index(frame: Any, before: int = 0) -> bool:
    """Whether the index is the one that pandas gives any table, and so says nothing."""
    import pandas as pd

    return frame.index.name is None and bool(frame.index.equals(pd.RangeIndex(before, before + len(frame))))


def find(given: Any, side: str) -> tuple[list[Source], list[Source]]:
    """The parts of one input, and the node table that lies beside them. `side` is edges or nodes."""
    files = gather([given], side)
    return files.parts, files.nodes


def gather(inputs: Sequence[Any], side: str) -> Files:
    """The same for several inputs, which are one table."""
    files, matches = Files(), [source for given in inputs for source in _named(given, side)]
    if len(matches) > 1:  # a shell's * brings in all that lies in a folder
        files.listed = True
        matches = [it for it in matches if not _is_marker(it.name)]
        beside = [it for it in matches if side == "edges" and folders.called("nodes", [it.name])]
        files.nodes += [part for it in beside for part in _listed(it, "nodes", Files())]
        matches = [it for it in matches if it not in beside]
    found = [part for source in matches for part in _listed(source, side, files)]
    plain = rf"(?i)\.(csv|tsv|txt|parquet|pq|jsonl?){folders.PACKED}$"
    for source in found:
        is_plain = len(found) > 1 and re.search(plain, source.name)
        files.parts.append(source if is_plain else _unpacked(source, side, files))
    files.nodes = [_unpacked(source, "nodes", Files()) for source in files.nodes]
    return files


def _named(given: Any, side: str) -> list[Source]:
    if is_frame(given):
        return [Source(f"the {side[:-1]} table", lambda: given)]
    if not isinstance(given, str | os.PathLike):
        raise ValueError(f"a {type(given).__name__} is no path or pandas DataFrame; see owleye.as_graph")
    with naming(given):
        return _matching(Path(given))


def _is_marker(name: str) -> bool:
    base = os.path.basename(name)
    return (folders.is_bookkeeping(base) and not folders.is_table(base)) or bool(re.match("(?i)readme", base))


def on_disk(path: str | Path) -> Source:
    absolute = Path(path).absolute()
    return Source(str(path), partial(Path, absolute), absolute)


def is_compressed(content: Path | bytes) -> bool:
    with _opened(content) as file:
        return bool(_packing(file.read(8)))


@contextmanager
def streamed(content: Path | bytes) -> Iterator[BinaryIO]:
    """A compressed file is unpacked as it is read, so to seek in it is to unpack all that lies before."""
    with _opened(content) as file:
        module = _packing(file.read(8))
        file.seek(0)
        if not module:
            yield file
            return
        with decoding(f"{module.__name__} file"), module.open(file) as stream:
            yield stream


def _packing(head: bytes) -> Any:
    """The module that unpacks a file which begins so, if it is compressed."""
    return next((module for signature, module in _PACKINGS.items() if re.match(signature, head)), None)


def _listed(source: Source, side: str, files: Files) -> list[Source]:
    """The tables of a folder, or else the source itself. What lies beside them goes into `files`."""
    if not os.path.isdir(source.name):
        return [source]
    with naming(source.name):
        found = folders.contents(Path(source.name), side)
        if not (found.tables or (files.listed and "=" in os.path.basename(source.name))):
            raise ValueError(f"it holds no {side}.csv, {side}.parquet or the like; name the file to read")
    files.nodes += map(on_disk, found.nodes)
    files.listed |= not folders.called(side, [it.name for it in found.tables]) or len(found.tables) > 1
    others = [it.relative_to(source.name) for it in found.others]
    files.notes += [f"not used (not named like a table): {listing(others, 5)}"] * bool(others)
    return [*map(on_disk, found.tables)]


def _unpacked(source: Source, side: str, files: Files) -> Source:
    with naming(source.name), suppress(EmptyFileError):  # which reading it will report, if it matters
        for outer in ZIP, WORKBOOK:  # the second may lie in the first
            if source.kind == outer:
                parts = source.parts()
                files.nodes += _called("nodes", parts) if side == "edges" else []
                source = (_called(side, parts) or _only(source, parts, side))[0]
    return source


def _matching(path: Path) -> list[Source]:
    if str(path) == "-":
        return [Source("stdin", cache(lambda: _drained(sys.stdin.buffer)))]
    if path.is_fifo():
        with open(path, "rb") as stream:
            return [Source(str(path), partial(bytes, _drained(stream)))]
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ValueError("not a regular file")
    names = [str(path)] if path.exists() else sorted(glob.glob(str(path), recursive=True))
    if outer := next(filter(Path.is_file, path.parents), None):  # as in book.xlsx/March
        parts, inner = on_disk(outer).parts(), path.relative_to(outer).as_posix()
        if not (names := [inner] if inner in parts else fnmatch.filter(parts, inner)):
            raise ValueError(f"no such part; {outer.name} holds {listing(parts)}")
        return [parts[name] for name in names]
    if not names:
        raise FileNotFoundError
    matched = set(map(Path, names))  # ** matches a folder and also what lies in it
    return [on_disk(name) for name in names if matched.isdisjoint(Path(name).parents)]


def _called(stem: str, parts: dict[str, Source]) -> list[Source]:
    if len(found := folders.called(stem, parts)) > 1:
        raise ValueError(f"it holds {listing(found)}; name the one to read")
    return [parts[name] for name in found]


def _only(whole: Source, parts: dict[str, Source], side: str) -> list[Source]:
    names = [name for name in parts if not re.search(folders.ABOUT, name)]
    if not names:
        raise ValueError(f"it holds no {side}.csv, {side}.parquet or the like; name the file to read")
    if len(names) > 1:
        one, every = (f"'{whole.name}/{name}'" for name in (names[0], "*"))
        raise ValueError(f"it holds {listing(names)}; name one, as in {one}, or all of them as {every}")
    return [parts[names[0]]]


def _opened(content: Path | bytes) -> BinaryIO:
    return open(content, "rb") if isinstance(content, Path) else io.BytesIO(content)


def _drained(stream: BinaryIO) -> bytes:
    data = io.BytesIO()
    while data.write(stream.read(1 << 24)):
        memory.require(BYTES_PER_BYTE * data.tell(), "the input so far")
    return data.getvalue()
