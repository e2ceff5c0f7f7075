"""Which files of a folder are its tables. Names alone decide, so nothing is opened."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

PACKED = r"(\.(gz|bz2|xz))?"
ABOUT = r"(?i)(^|/)(read ?me|licen[cs]e|notes?$|about$|info$)"  # parts that hold no data
_SUFFIX = r"\.(csv|tsv|tab|txt|parquet|pq|jsonl?|ndjson|xlsx)"
# As Spark has it, a leading underscore marks its own files, but not a partition.
_BOOKKEEPING = r"(?i)\.|~\$|_[^=]*$|.*(\.crc|\$folder\$)$|(thumbs\.db|desktop\.ini)$"
_VERSIONED = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


@dataclass
class Contents:
    tables: list[Path] = field(default_factory=list)
    nodes: list[Path] = field(default_factory=list)  # the node tables beside edge tables
    others: list[Path] = field(default_factory=list)  # files that could hold data, and are not read


def contents(folder: Path, side: str) -> Contents:
    """The table called `side`, which is edges or nodes; else every table, at any depth."""
    found = Contents()
    _add(folder, side, found, set())
    return found


def would_read(folder: Path, path: Path) -> bool:
    """Whether a file at `path` would count as a table of the folder. Neither path may hold a link."""
    if folder not in path.parents:
        return False
    first, *deeper = names = path.relative_to(folder).parts
    if _stem(first) in ("edges", "nodes"):
        return not deeper or is_table(path.name)
    if called("edges", os.listdir(folder)) or any(map(is_bookkeeping, names)):
        return False
    return is_table(path.name)


def called(stem: str, names: Iterable[str]) -> list[str]:
    """Those like `edges.csv`, else like `edges.dat`. Numbered ones, like `edges.1.csv`, may be parts."""
    alike = [name for name in names if _stem(name) == stem]
    exact = [it for it in alike if re.fullmatch(f"{stem}({_SUFFIX})?{PACKED}", Path(it).name.lower())]
    return exact or ([] if len(alike) > 1 and all(re.search(r"\.\d", it) for it in alike) else alike)


def is_bookkeeping(name: str) -> bool:
    return bool(re.match(_BOOKKEEPING, name))


def is_table(name: str) -> bool:
    """Hive and Spark number their files, and may give them no extension."""
    fits = re.search(rf"(?i)({_SUFFIX}|\.zip|^[^.]*\d[^.]*){PACKED}$", name)
    return bool(fits) and not re.search(ABOUT, name)


def _stem(name: str) -> str:
    return Path(name).name.lower().partition(".")[0]


def _add(folder: Path, side: str, found: Contents, seen: set[Path]) -> None:
    if folder.resolve() in seen:  # by a link, such as `latest`
        return
    seen.add(folder.resolve())
    names = [name for name in sorted(os.listdir(folder)) if not is_bookkeeping(name)]
    for name in _sole("nodes", names) if side == "edges" else ():
        found.nodes += (
            contents(folder / name, "nodes").tables if (folder / name).is_dir() else [folder / name]
        )
        names.remove(name)
    if not (own := _sole(side, names)):
        _refuse_versions(folder, names)
    for path in sorted((folder / name for name in own or names), key=Path.is_symlink):
        if path.is_dir():
            _add(path, side, found, seen)
        elif not (own or is_table(path.name)):
            found.others += [] if re.search(rf"{ABOUT}|\.(html|md)$", path.name) else [path]
        elif path.resolve() not in seen:
            seen.add(path.resolve())
            found.tables.append(path)


def _sole(stem: str, names: list[str]) -> list[str]:
    if len(found := called(stem, names)) > 1:
        raise ValueError(f"it holds {', '.join(map(repr, found))}; name the one to read")
    return found


def _refuse_versions(folder: Path, names: list[str]) -> None:
    """Either would count events twice."""
    for pattern, kind in _VERSIONED.items():
        if any(folder.glob(pattern)):
            raise ValueError(f"it is {kind} table, whose files may hold deleted rows; export it as Parquet")
    stems: dict[str, str] = {}
    for name in (it for it in names if is_table(it) and not (folder / it).is_dir()):
        if (first := stems.setdefault(re.sub(rf"(?i)({_SUFFIX})?(\.zip|{PACKED})$", "", name), name)) != name:
            raise ValueError(
                f"{first!r} and {name!r} may hold the same rows; remove one, or name the files by a pattern"
            )
