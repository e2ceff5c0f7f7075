"""A known-labels file that is edited while other programs may be editing it too."""

import hashlib
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from owleye.atomic import OutputError, check_output, is_stream, replacing
from owleye.data.graph import Graph
from owleye.data.ids import saved_names
from owleye.io.errors import naming
from owleye.io.known import Change, KnownTable, Mark, column_type, read_known_table
from owleye.io.known_rows import KnownRows
from owleye.io.sources import Source
from owleye.io.text_table import decoded

EMPTY = b"node,label,note\n"
LOCK_SECONDS = 10
ATTEMPTS = 5  # of an edit, while the file keeps changing under it
_SAVE_AS = "save it as a CSV file with the columns node, label and note"


@dataclass(frozen=True, eq=False)
class Contents:
    data: bytes
    version: str
    table: KnownTable
    marks: dict[Any, Mark]


class KnownFile:
    """The file is the only record: every read and every edit starts from what it holds just then."""

    def __init__(self, path: Path, graph: Graph) -> None:
        check_output(path)
        if is_stream(path) or path.suffix.lower() not in ("", ".csv", ".tsv", ".tab", ".txt"):
            raise OutputError(f"{path}: marks can be written only to a text table; {_SAVE_AS}")
        self.path, self._graph, self._editing = path, graph, threading.Lock()
        self._last = self._parsed(self._on_disk() or EMPTY)

    def read(self) -> Contents:
        """If the file has gone, as it does while some editors save, its last contents stand."""
        data, last = self._on_disk(), self._last
        if data is not None and data != last.data:
            last = self._last = self._parsed(data)
        return last

    def change(self, changes: Mapping[Any, Change]) -> Contents:
        """Only the rows of these nodes are touched. They are named as in `Contents.marks`."""
        target = self.path.resolve()
        try:
            with self._editing, FileLock(target.with_name(f".{target.name}.lock"), timeout=LOCK_SECONDS):
                for _ in range(ATTEMPTS):
                    before = self.read()
                    after = self._edited(before, changes)
                    if self._write(after.data, unless_changed=before.data):
                        self._last = after
                        return after
        except Timeout:
            pass
        raise OutputError(f"{self.path}: is being changed by another program; try again")

    def _edited(self, before: Contents, changes: Mapping[Any, Change]) -> Contents:
        """The new text must read back as exactly the marks that were meant."""
        marks, notes, edits = dict(before.marks), before.table.notes_by_node(), {}
        for node, change in changes.items():
            note, old = change.note and change.note.strip(), notes.get(node, "")
            edits[node] = Change(change.label, note)
            marks.pop(node, None)
            if change.label is not None:
                marks[node] = Mark(change.label, old if note is None else note)
        with naming(str(self.path)):
            rows = KnownRows(decoded(before.data)[0], before.table)
        ids = saved_names(self._graph, changes)
        if kind := column_type(self._graph, before.table.node_column):
            ids = {node: name.removeprefix(f"{kind}:") for node, name in ids.items()}
        for words in self._spellings(rows):
            try:
                # Without the byte order mark, Excel misreads ids that are not ASCII.
                after = self._parsed(rows.with_marks(edits, words, ids).encode("utf-8-sig"))
            except ValueError:
                continue
            if after.marks == marks:
                return after
        raise OutputError(f"{self.path}: would not read back with this mark, and is unchanged; {_SAVE_AS}")

    def _spellings(self, rows: KnownRows) -> Iterator[tuple[str, str]]:
        """Words for 0 and 1: the file's own, then plain ones. With --normal 1, a 1 is no anomaly."""
        given = [self._graph.roles.get(name, ())[:1] for name in ("normal", "anomalous")]
        plain = [("normal", "anomalous"), ("0", "1")]
        for normal, anomalous in [*plain, [(*it, "")[0] for it in given]] if any(given) else plain[::-1]:
            yield rows.word(0) or normal, rows.word(1) or anomalous

    def _write(self, data: bytes, unless_changed: bytes) -> bool:
        try:
            with replacing(self.path) as temporary:
                temporary.write_bytes(data)
                if self._on_disk() not in (None, unless_changed):
                    raise _ChangedError
        except _ChangedError:
            return False
        return True

    def _on_disk(self) -> bytes | None:
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            return None
        return data if data.strip() else EMPTY

    def _parsed(self, data: bytes) -> Contents:
        source = Source(str(self.path), lambda: data)
        table = read_known_table(source, self._graph)
        if table.separator is None or source.content is not data:
            raise OutputError(f"{self.path}: marks can be written only to a text table; {_SAVE_AS}")
        return Contents(data, hashlib.sha256(data).hexdigest(), table, table.marks())


class _ChangedError(Exception):
    pass
