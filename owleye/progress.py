"""Progress on stderr: bars on a terminal or in a notebook, and otherwise a line now and then."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, TaskID

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 20

_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` while a bar advances. Bars may nest."""
    total = len(items) if isinstance(items, Sized) else total
    with working(description, total) as bar:
        said = time.monotonic()
        for done, item in enumerate(items, 1):
            yield item
            if bar:
                bar[0].advance(bar[1])
            elif time.monotonic() - said > SECONDS_BETWEEN_LINES:
                print(f"{description}: {done:,}" + (f" of {total:,}" if total else ""), file=sys.stderr)
                said = time.monotonic()


@contextmanager
def working(description: str, total: int | None = None) -> Iterator[tuple[Progress, TaskID] | None]:
    """Show a bar for as long as the block runs. Without a total it only pulses."""
    with ExitStack() as stack:
        bars = _bars.get()
        if bars is None:
            console = Console(stderr=True)
            if not (console.is_terminal or console.is_jupyter):
                yield None
                return
            bars = stack.enter_context(Progress(console=console, transient=True, redirect_stdout=False))
            _bars.set(bars)
            stack.callback(_bars.set, None)
        task = bars.add_task(description, total=total)
        stack.callback(bars.remove_task, task)
        yield bars, task
