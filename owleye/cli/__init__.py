"""The command line. It parses, calls and prints; commands import the library only when they run."""

import os
import signal
import sys

import typer

from owleye.cli import graphs, models, process, review, scoring
from owleye.cli.terminal import say

app = typer.Typer(
    help="Find the suspicious nodes of a graph, without labels or training.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    graphs.demo,
    scoring.score,
    review.review,
    scoring.explain,
    scoring.evaluate,
    models.train,
    graphs.convert,
    graphs.fetch,
):
    app.command()(command)
app.add_typer(models.patterns, name="patterns")


def main() -> None:
    process.tune()
    signal.signal(
        signal.SIGTERM, lambda number, _: sys.exit(128 + number)
    )  # so that temporary files are removed
    try:
        app(prog_name="owleye")
    except (ValueError, OSError, MemoryError) as error:
        say("owleye: " + (" ".join(str(error).splitlines()) or "out of memory"))
        if isinstance(error, OSError):  # stdout may be what failed, and would fail again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(2)
