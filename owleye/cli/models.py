"""The commands that make and edit models."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from owleye.atomic import check_output
from owleye.cli.options import AsJson, GraphPath, GraphPaths, ModelPath, Reading, Running, grouped, summary
from owleye.cli.terminal import print_table, say

if TYPE_CHECKING:
    from owleye import OwlEye

patterns = typer.Typer(
    help="Add, list or remove a model's dictionaries.", no_args_is_help=True, rich_markup_mode=None
)
EditedPath = Annotated[
    Path | None, Option("--output", "-o", help="Where to save. Default: --model, in place.")
]
KeepIds = Annotated[
    bool, Option("--keep-ids", help="Store the nodes' ids, so that explanations can name them.")
]


@grouped
def train(
    paths: GraphPaths,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    reading: Reading,
    running: Running,
    preset: Annotated[str | None, Option(help="default or paper.")] = None,
    start: Annotated[str | None, Option("--from", help="Fine-tune this model file, or `shipped`.")] = None,
    unlabelled: Annotated[
        list[Path] | None, Option(help="A graph to use without its labels. May be repeated.")
    ] = None,
    real: Annotated[
        list[Path] | None, Option(help="A labelled set from another field (default preset). May be repeated.")
    ] = None,
    cache: Annotated[
        Path | None, Option(help="A folder that keeps the planted rows for the next run.")
    ] = None,
    width: Annotated[int | None, Option(help="Of the encoders.")] = None,
    count: Annotated[int | None, Option("--patterns", help="Patterns in a dictionary.")] = None,
    steps: Annotated[int | None, Option(help="Training steps.")] = None,
    planted_graphs: Annotated[
        int | None, Option(help="Graphs to plant anomalies in (default preset).")
    ] = None,
    keep_ids: KeepIds = False,
) -> None:
    """Train a model, or fine-tune one."""
    inputs = [*paths, *(unlabelled or []), *(real or [])]
    reading.check_outputs([output], [*inputs, start])
    reading.check_several(inputs)
    from owleye import OwlEye

    if start is None:
        settings = {"width": width, "patterns": count, "steps": steps, "planted_graphs": planted_graphs}
        detector = OwlEye(
            preset or "default",
            seed=running.seed or 0,
            device=running.device,
            backend=running.backend,
            **settings,
        )
    else:
        detector = running.load(None if start == "shipped" else Path(start))
        if preset not in (None, detector.config.preset) or any(
            each is not None for each in (width, count, planted_graphs, real, cache)
        ):
            raise ValueError(
                f"{start}: fine-tuning keeps a model's preset and sizes; only --steps can be set"
            )
    graphs = [reading.read(path) for path in paths]
    for graph in map(reading.read, unlabelled or []):
        notes = [note for note in graph.notes if not note.startswith("labels")]
        graphs.append(replace(graph, labels=None, notes=(*notes, "labels: none taken (--unlabelled)")))
    sets = [reading.read(path) for path in real or []]
    if start is None:
        detector.fit(graphs, real=sets, cache=cache, keep_ids=keep_ids)
    else:
        detector.finetune(graphs, steps, keep_ids=keep_ids)
    detector.save(output)
    for graph in *graphs, *sets:
        say(*summary(graph))
    say(f"Wrote {output}", _ids_held(detector))


@patterns.command()
@grouped
def add(
    path: GraphPath,
    reading: Reading,
    running: Running,
    model: ModelPath = None,
    output: EditedPath = None,
    name: Annotated[str | None, Option(help="Of the new dictionary. Default: the graph's.")] = None,
    keep_ids: KeepIds = False,
) -> None:
    """Add a graph's patterns, with its labels if it has any."""
    destination = _destination(model, output)
    reading.check_outputs([destination], [path])
    save = _saver(destination, in_place=output is None)
    running.load(model)  # a wrong model is refused before a long read
    graph = reading.read(path)
    detector = save(lambda: running.load(model).add_patterns(graph, name, keep_ids=keep_ids))
    say(*summary(graph))
    added = detector.dictionaries[-1]
    if len(graph.type_names) > 1:
        say(f"Only the type {added.node_type!r} was added; add another with --node-type")
    say(
        f"Wrote {destination}, with {len(added):,} patterns ({added.anomalous:,} anomalous) as {added.name!r}"
    )
    held = ["its label"] * bool(added.cases) + ["statistics of its values, links and events"]
    if added.cases and added.cases.names:
        held.append(f"its rank in each of {len(added.cases.names):,} columns")
    of_log = " Of the log it holds the pace, and quantiles of the values." * bool(
        added.cases and added.cases.log
    )
    say(
        _ids_held(detector),
        f"For each added pattern it holds {'; '.join(held)}.{of_log}",
        "Whoever has the same data could match those to its nodes.",
    )


@patterns.command("list")
def list_(model: ModelPath = None, as_json: AsJson = False) -> None:
    """List the dictionaries."""
    header = ["name", "patterns", "anomalous", "used on"]
    rows = [
        (each.name, len(each), each.anomalous, "graphs like it" if each.cases else "every graph")
        for each in Running().load(model).dictionaries
    ]
    if as_json:
        print(json.dumps([dict(zip(header, row, strict=True)) for row in rows], indent=2))
    else:
        print_table(header, rows, "lrrl")


@patterns.command()
def remove(
    name: Annotated[str, Argument(help="A dictionary's name.")],
    model: ModelPath = None,
    output: EditedPath = None,
) -> None:
    """Remove a dictionary."""
    destination = _destination(model, output)
    _saver(destination, in_place=output is None)(lambda: Running().load(model).remove_patterns(name))
    say(f"Wrote {destination}")


def _saver(destination: Path, in_place: bool) -> Callable[[Callable[[], "OwlEye"]], "OwlEye"]:
    """Makes an edit and saves it, without undoing what another command saves from now on."""
    from owleye.models import files

    found = files.source_of(destination)

    def save(edited: Callable[[], "OwlEye"]) -> "OwlEye":
        while in_place:  # if another was first, the edit is made again on top of that one's
            with suppress(files.ModelChangedError):
                detector = edited()
                detector.save(destination)
                return detector
        detector = edited()
        files.write_model(replace(detector.model, seed=detector.seed, source=found), destination)
        return detector

    return save


def _ids_held(detector: "OwlEye") -> str:
    names = ", ".join(repr(each.name) for each in detector.dictionaries if each.has_ids)
    return f"It holds the node ids of {names}." if names else "It holds no node ids."


def _destination(model: Path | None, output: Path | None) -> Path:
    if output:
        check_output(output, [model])
        return output
    if model is None:
        raise ValueError("the shipped model is never changed: name a new model file with -o")
    return model
