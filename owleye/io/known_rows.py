"""Changes some rows of a known-labels table, and leaves all its other text as it was written."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from owleye.io import headings
from owleye.io.known import Change, KnownTable
from owleye.io.scores import guard


class KnownRows:
    def __init__(self, text: str, table: KnownTable) -> None:
        self._table, self._separator = table, table.separator or ","
        self._newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        lines = io.StringIO(
            text if text.endswith(("\n", "\r")) else text + self._newline, newline=""
        ).readlines()
        reader, done = csv.reader(lines, delimiter=self._separator, skipinitialspace=True), 0
        self._cells, self._texts = list[list[str]](), list[str]()  # of each row, which may span lines
        for cells in reader:
            self._cells.append(cells)
            self._texts.append("".join(lines[done : reader.line_num]))
            done = reader.line_num
        self._header, self._names = self._find_header()
        self._node, self._label = (
            self._names.index(name) for name in (table.node_column, table.label_column)
        )

    def word(self, label: int) -> str | None:
        """How the table writes this label, if it has it."""
        rows = (row for row, its in zip(self._table.rows, self._table.labels, strict=True) if its == label)
        return next((self._cells[row - 1][self._label].strip() for row in rows), None)

    def with_marks(self, marks: Mapping[Any, Change], words: tuple[str, str], ids: Mapping[str, str]) -> str:
        """A row that loses its mark goes, unless a note or another column says something.

        `ids` holds what to write for the nodes that need more than the graph's id.
        """
        table, texts, names = self._table, list(self._texts), list(self._names)
        if not table.has_header:
            names[self._node], names[self._label] = "node", "label"
        if table.note_column is None and any(mark.note for mark in marks.values()):
            names.append("note")
        note = names.index(table.note_column or "note") if table.note_column or "note" in names else None
        for row, node in zip(table.rows, table.nodes, strict=True):
            if node in marks:
                cells = list(self._cells[row - 1])
                if str(node) in ids:
                    cells[self._node] = guard(ids[str(node)])
                texts[row - 1] = self._row(cells, len(names), note, marks[node], words)
        listed = set(table.nodes)
        for node, mark in marks.items():
            if node not in listed:
                cells = [""] * self._node + [guard(ids.get(str(node), str(node)))]
                texts.append(self._row(cells, len(names), note, mark, words))
        if not table.has_header:  # with a note beside them, the columns could no longer be told by position
            texts.insert(self._header, self._joined(names))
        elif len(names) > len(self._names):
            texts[self._header] = texts[self._header].rstrip("\r\n") + f"{self._separator}note{self._newline}"
        return "".join(texts)

    def _find_header(self) -> tuple[int, list[str]]:
        """Its place among the rows, or the place for one, and the columns' names as the table has them."""
        table = self._table
        first = table.rows[0] - 1 if table.rows else len(self._cells)
        if not table.has_header:
            return first, [f"column {at + 1}" for at in range(max(map(len, self._cells[first:])))]
        above = (
            (at, headings.distinct(cell.strip() for cell in self._cells[at])) for at in range(first)[::-1]
        )
        found = next((it for it in above if {table.node_column, table.label_column} <= set(it[1])), None)
        if found is None:
            raise ValueError("its header is not a plain row of the table")
        return found

    def _row(
        self, cells: list[str], width: int, note: int | None, mark: Change, words: tuple[str, str]
    ) -> str:
        cells = cells + [""] * (width - len(cells))
        cells[self._label] = "" if mark.label is None else words[mark.label]
        if note is not None and mark.note is not None:
            cells[note] = guard(mark.note)
        return self._joined(cells) if any(cells[: self._node] + cells[self._node + 1 :]) else ""

    def _joined(self, cells: list[str]) -> str:
        """Anything but a plain word is quoted, whichever separator a spreadsheet would split on."""
        quoted = (it if not it or it.isalnum() else '"' + it.replace('"', '""') + '"' for it in cells)
        return self._separator.join(quoted) + self._newline
