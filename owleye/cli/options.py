"""Options that several commands share."""

import functools
import inspect
import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from owleye.atomic import check_output, check_output_folder, replacing

if TYPE_CHECKING:
    from owleye import Graph, OwlEye

GRAPH_HELP = (
    "An edge table, a folder with edges.* and nodes.* or with daily files, a graph file, a pattern, "
    "or - for standard input."
)
GraphPath = Annotated[Path, Argument(metavar="GRAPH", help=GRAPH_HELP)]
GraphPaths = Annotated[list[Path], Argument(metavar="GRAPH...", help=GRAPH_HELP)]
ModelPath = Annotated[Path | None, Option("--model", help="A model file. Default: the shipped model.")]
KnownPath = Annotated[
    Path | None, Option("--known", help="A table `node,label` of nodes known to be 1 or 0.")
]
Contamination = Annotated[float, Option(help="The share of nodes to flag.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def _option(help: str, *flags: str) -> Any:
    return Option(None, *flags, help=help)


@dataclass(frozen=True)
class Reading:
    nodes: list[Path] | None = _option("A node table for the edge table. May be repeated.")
    source: str | None = _option("The column where edges start. A column is a name, or a position from 1.")
    target: list[str] | None = _option("The column where edges end. Repeat it if a row links several things.")
    types: str | None = _option("The type of node in each end column, as in customer,shop; or one for all.")
    time: list[str] | None = _option("The column or key that holds the events' times.")
    since: str | None = _option("Where the window begins: a date such as 2026-06-15, in UTC, or a number.")
    until: str | None = _option("Where it ends; this time is left out. The date of --since gives that day.")
    history: str | None = _option(
        "How long before --since counts as each node's history: as in 90d, all, or 0 for none. "
        "Default: 30 days, or 30 windows if the times are no dates."
    )
    value: list[str] | None = _option("A column or key that holds the events' values. May be repeated.")
    id: list[str] | None = _option("The id column of a node table.")
    code: list[str] | None = _option("A column whose numbers are categories. May be repeated.")
    keep: list[str] | None = _option("A column to use though it would be left out. May be repeated.")
    ignore: list[str] | None = _option("A column to leave out. May be repeated.")
    label: str | None = _option("The column or key that holds labels, of nodes or events.")
    anomalous: list[str] | None = _option("The label values that mean anomalous, as in 1,2.")
    normal: list[str] | None = _option("The label values that mean normal.")
    features: str | None = _option("The only key or node column that holds features.")
    node_type: str | None = _option("The only type of node to list. The others stay in the graph.")
    header: bool | None = _option("Whether the edge table has a header.", "--header/--no-header")
    separator: str | None = _option("What stands between the edge table's cells.")
    decimal: str | None = _option("The decimal mark, . or , for numbers such as 1.200.")
    dates: str | None = _option("day-first or month-first, for dates such as 01/02/2026.")
    ids: str | None = _option("exact: ids are as written. loose: letter case and leading zeros do not count.")
    roles: Path | None = _option("Read as this file says, which --save-roles wrote.")
    save_roles: Path | None = _option("Write how the graph was read, as JSON, for --roles.")
    index: int | None = _option("Which graph of a file that holds several, from 0.")
    scale_rows: bool | None = _option(
        "Scale each node's features so that their absolute values sum to 1.", "--scale-rows"
    )

    def read(self, path: Path | list[Path], cluster: str | None = None) -> "Graph":
        from owleye.cluster import read_graph as read_on_cluster
        from owleye.io import read_graph
        from owleye.progress import working

        options = {name: it for name, it in vars(self).items() if name != "save_roles"}
        with working("Reading the graph"):
            graph = (
                read_graph(path, **options) if cluster is None else read_on_cluster(path, cluster, **options)
            )
        if self.save_roles:
            with replacing(self.save_roles) as temporary:
                temporary.write_text(json.dumps(graph.roles, indent=2, ensure_ascii=False) + "\n", "utf-8")
        return graph

    def check_outputs(
        self, outputs: Sequence[Path | None], inputs: Sequence[str | Path | None], folder: Path | None = None
    ) -> None:
        """Before anything is read: each output can be written, and is no input and no other output.

        `folder` is the one among them that is to be a folder.
        """
        inputs = [*inputs, *(self.nodes or [])]
        if sum(str(path) == "-" for path in inputs) > 1:
            raise ValueError("only one input can be standard input")
        written = [os.path.realpath(path) for path in (*outputs, self.save_roles) if path]
        for path in filter(None, (*outputs, self.save_roles)):
            if folder and Path(os.path.realpath(folder)) in Path(os.path.realpath(path)).parents:
                raise ValueError(f"{path}: lies in {folder}, which is replaced whole; choose another output")
            check = check_output_folder if path is folder else check_output
            check(path, inputs if path is self.save_roles else [*inputs, self.roles])
            if written.count(os.path.realpath(path)) > 1:
                raise ValueError(f"{path}: is named for both of two outputs")

    def check_several(self, paths: list[Path]) -> None:
        if self.nodes and len(paths) > 1:
            raise ValueError(
                f"{self.nodes[0]}: --nodes goes with one graph; put each graph's tables in a folder"
            )
        if self.save_roles and len(paths) > 1:
            raise ValueError(f"{self.save_roles}: --save-roles goes with one graph")


def summary(graph: "Graph") -> list[str]:
    """What was read, and how. Commands say it last, so that an error is the only line."""
    from owleye.arrays.operations import of_blocks

    counts = (
        of_blocks(lambda own: Counter(own.tolist()), graph.node_types()) if len(graph.type_names) > 1 else []
    )
    types = sum(counts, Counter[str]())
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
