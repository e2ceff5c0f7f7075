"""Progress bars on stderr. They are drawn on a terminal or in a notebook, and nowhere else."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")

_showing: list[Progress] = []


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` while a bar advances. Bars may nest."""
    if _showing:
        yield from _advance(_showing[0], items, description, total)
        return
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield from items
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bars:
        _showing.append(bars)
        try:
            yield from _advance(bars, items, description, total)
        finally:
            _showing.remove(bars)


def _advance(bars: Progress, items: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    task = bars.add_task(description, total=total)
    try:
        yield from bars.track(items, total=total, task_id=task)
    finally:
        bars.remove_task(task)
