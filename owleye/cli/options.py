"""Options that several commands share."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from owleye import Graph, OwlEye

GRAPH_HELP = "A DGL binary, a .mat or .npz file, an edge table, or a folder with edges.* and nodes.*."
GraphPath = Annotated[Path, Argument(metavar="GRAPH", help=GRAPH_HELP)]
GraphPaths = Annotated[list[Path], Argument(metavar="GRAPH...", help=GRAPH_HELP)]
ModelPath = Annotated[Path | None, Option("--model", help="A model file. Default: the shipped model.")]
KnownPath = Annotated[
    Path | None, Option("--known", help="A table `node,label` of nodes known to be 1 or 0.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class Reading:
    nodes: Annotated[Path | None, Option(help="The node table that goes with an edge table.")] = None
    source: Annotated[str | None, Option(help="The column where edges start.")] = None
    target: Annotated[
        list[str] | None, Option(help="The column where edges end. Repeat it if a row links several things.")
    ] = None
    types: Annotated[
        str | None,
        Option(help="The type of node in each end column, as in customer,terminal; or one for all."),
    ] = None
    time: Annotated[str | None, Option(help="The column or key that holds the events' times.")] = None
    value: Annotated[
        list[str] | None, Option(help="A column or key that holds the events' values. May be repeated.")
    ] = None
    id: Annotated[str | None, Option(help="The node table's id column.")] = None
    label: Annotated[str | None, Option(help="The column or key that holds labels, of nodes or events.")] = (
        None
    )
    ignore: Annotated[list[str] | None, Option(help="A column to leave out. May be repeated.")] = None
    features: Annotated[str | None, Option(help="The key that holds the features.")] = None
    node_type: Annotated[
        str | None, Option(help="The only type of node to list. The others stay in the graph.")
    ] = None
    index: Annotated[int | None, Option(help="Which graph of a file that holds several, from 0.")] = None
    scale_rows: Annotated[bool, Option("--scale-rows", help="Scale each node's features to sum 1.")] = False

    def read(self, path: Path) -> "Graph":
        from owleye.io import read_graph
        from owleye.progress import working

        with working("Reading the graph"):
            return read_graph(path, **vars(self))

    def check(self, paths: list[Path]) -> None:
        if self.nodes and len(paths) > 1:
            raise ValueError(
                f"{self.nodes}: --nodes goes with one graph; put each graph's tables in a folder"
            )


def summary(graph: "Graph") -> list[str]:
    """What was read, and how. Commands say it last, so that an error is the only line."""
    types = Counter(graph.node_types().tolist()) if len(graph.type_names) > 1 else Counter()
    notes = ["node types: " + ", ".join(f"{name!r} ({count:,})" for name, count in types.items())] * bool(
        types
    )
    notes += [f"listed: only {graph.listed_type!r}"] * bool(types and graph.listed_type)
    return [f"{graph.name}: {graph.sizes()}", *(f"  {note}" for note in (*notes, *graph.notes))]


@dataclass(frozen=True)
class Running:
    seed: Annotated[int | None, Option(help="Seeds whatever is drawn. Default: the model's own, or 0.")] = (
        None
    )
    device: Annotated[str, Option(help="Where attention runs: cpu, cuda or cuda:N.")] = "cpu"
    backend: Annotated[str, Option(help="The attention kernel: auto, cpu, triton or reference.")] = "auto"

    def load(self, model: Path | None) -> "OwlEye":
        from owleye import OwlEye

        return OwlEye.load(model, **vars(self))


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show the fields of a command's `Reading` and `Running` parameters as options of their own."""
    own = inspect.signature(command).parameters.values()
    groups = {each.name: each.annotation for each in own if each.annotation in (Reading, Running)}
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in own if each.name not in groups] + [
        inspect.Parameter(
            field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type
        )
        for group in groups.values()
        for field in fields(group)
    ]

    @functools.wraps(command)
    def call(**given: Any) -> None:
        built = {
            name: group(*(given.pop(field.name) for field in fields(group))) for name, group in groups.items()
        }
        command(**given, **built)

    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    return call
