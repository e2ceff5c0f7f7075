"""Find the separator and the header of a text table from its first rows."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

HeaderTest = Callable[[Sequence[str]], bool]

_SEPARATORS = "\t;|, "  # in the order that settles ties: a comma or a space is the likeliest to be in a cell
_SAMPLE_ROWS = 100


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    row: int  # of the header, from 1
    width: int
    start: int  # the byte after the header
    fit: tuple[bool, bool, int]  # the best layout has the greatest


@dataclass(frozen=True)
class _Row:
    number: int
    cells: list[str]
    end: int  # the byte after it

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def find_layout(data: bytes, is_header: HeaderTest) -> Layout:
    """The header is the first row that passes `is_header`, else the first row that is not a title."""
    samples = {separator: _sample(data, separator) for separator in _SEPARATORS}
    layouts = [_layout(rows, separator, is_header) for separator, rows in samples.items() if rows]
    if not layouts:
        raise ValueError("the file is empty" if not data.strip() else "the file does not begin with a table")
    return max(layouts, key=lambda layout: layout.fit)


def _sample(data: bytes, separator: str) -> list[_Row]:
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""):
            end += len(line.encode())
            yield line

    rows: list[_Row] = []
    with suppress(csv.Error):  # a cell beyond the module's size limit: the rows before it will do
        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=separator == " ")
        for number, cells in enumerate(reader, 1):
            if "".join(cells).strip():
                rows.append(_Row(number, cells, end))
            if len(rows) == _SAMPLE_ROWS:
                break
    return rows


def _commonest(values: Iterable[int]) -> tuple[int, int]:
    return max(Counter(values).items(), key=lambda entry: entry[::-1])


def _layout(rows: list[_Row], separator: str, is_header: HeaderTest) -> Layout:
    spaced = separator == " "
    width, agreeing = _commonest(row.filled if spaced else len(row.cells) for row in rows)
    usual, _ = _commonest(row.filled for row in rows)
    full = [row for row in rows if row.filled >= max(min(usual, 2), usual - 1)]  # one name may be missing
    plain = [row for row in full if not row.cells[0].startswith(("#", "%"))]

    def heads(row: _Row) -> bool:
        """A row of data may hold a word such as `user` too. Then it and the rows above look like the rest."""
        if not is_header([cell.strip().strip('"') for cell in row.cells]):
            return False
        above = [other for other in plain if other.number < row.number]
        if not above:
            return True
        below = [other for other in rows if other.number > row.number and other.cells != row.cells]
        later = {cell for other in below for cell in other.cells if cell.strip()}
        numeric = any(cell.strip().isdecimal() for cell in row.cells)
        earlier = {cell for other in above for cell in other.cells if cell.strip()}
        return not (numeric or later & earlier or (later | earlier) & set(row.cells))

    named = next(filter(heads, full), None)
    header = named or (plain or rows)[0]
    fit = named is not None, width > 1, agreeing - (len(rows) // 2 if spaced else 0)
    return Layout(separator, header.cells, header.number, max(width, len(header.cells)), header.end, fit)
