"""The commands that score a graph."""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from owleye.atomic import is_folder_name, replacing
from owleye.cli.options import (
    AsJson,
    Contamination,
    GraphPath,
    GraphPaths,
    KnownPath,
    ModelPath,
    Reading,
    Running,
    grouped,
    summary,
)
from owleye.cli.previous import PreviousPath, is_replaced, previous_summary, read_previous
from owleye.cli.process import quieten_dask
from owleye.cli.terminal import inert, print_table, say

if TYPE_CHECKING:
    import numpy as np

    from owleye.analysis import Analysis
    from owleye.groups import Group

TERMINAL_TOP = 20
TERMINAL_GROUPS = 5
METRICS = {"auroc": "AUROC", "auprc": "AUPRC", "recall_at_k": "recall@k"}


@grouped
def score(
    paths: GraphPaths,
    reading: Reading,
    running: Running,
    name: Annotated[  # as text, since a `Path` drops the slash that asks for a folder
        str | None,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="Write every score: .csv, .tsv or .parquet; on a cluster, also a folder.",
        ),
    ] = None,
    model: ModelPath = None,
    known: KnownPath = None,
    previous: PreviousPath = None,
    report: Annotated[Path | None, Option(help="Write a self-contained HTML report.")] = None,
    contamination: Contamination = 0.05,
    top: Annotated[
        int | None,
        Option(min=1, help="How many nodes to show. Default: 20, and in a report the flagged ones."),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Read and score on the Dask cluster with this scheduler.")
    ] = None,
) -> None:
    """Rank the nodes of a graph, most suspicious first. Several files are read as one table."""
    output = None if name is None else Path(name)
    replaced = is_replaced(previous, output)
    folder = output if cluster is not None and name and is_folder_name(name) else None
    reading.check_outputs([output, report], [*paths, model, known, None if replaced else previous], folder)
    if output and output.suffix.lower() in (".xlsx", ".xls", ".json", ".html"):
        raise ValueError(f"{output}: scores are written as .csv, .tsv or .parquet")
    from owleye import ranking

    ranking.flagged_count(1, contamination)
    if cluster is not None:
        quieten_dask()
    earlier = read_previous(previous, may_be_missing=replaced, on_cluster=cluster is not None)
    detector, graph = running.load(model), reading.read(paths, cluster)
    analysis = detector.analyse(graph, known, previous=earlier)
    # Before the output replaces an earlier table, which a cluster may have to read again.
    notes = *summary(graph), *labels_summary(analysis), *previous_summary(analysis, contamination)
    guarded = 0
    with ExitStack() as stack:
        if report:  # it takes its place only once the scores are written too
            from owleye.report import write_report

            write_report(
                analysis, stack.enter_context(replacing(report)), contamination=contamination, top=top
            )
        if output:
            guarded = analysis.write(f"{folder}{os.sep}" if folder else output, contamination)
    if not output and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # as in a file, in any locale
        guarded = analysis.write(sys.stdout, contamination)
        sys.stdout.flush()
    say(*notes)
    if sys.stdout.isatty():
        print_top(analysis.subgraph(contamination), top or TERMINAL_TOP, contamination)
    if guarded:
        say(f"{guarded:,} node ids got a leading apostrophe, or a spreadsheet would run them as formulas")
    for destination in filter(None, (output, report)):
        say(f"Wrote {destination}")


def labels_summary(analysis: "Analysis") -> list[str]:
    from owleye.explain.added import added_notes

    graph, notes = analysis.graph, added_notes(analysis)
    anomalous, normal = (int((analysis.known == label).sum()) for label in (1, 0))
    if anomalous + normal:
        absent = f"; {len(analysis.absent):,} more are not in the graph" * bool(analysis.absent)
        notes.append(f"known labels: {anomalous:,} anomalous, {normal:,} normal{absent}")
    elif analysis.absent:
        notes.append(f"known labels: not used, since none of the {len(analysis.absent):,} is in the graph")
    if unlisted := int(anomalous + normal - (analysis.known[: graph.num_listed] >= 0).sum()):
        effect = "count only by their links" if analysis.model.network.constants else "change nothing"
        notes.append(f"{unlisted:,} known nodes are not of the type {graph.listed_type!r}, and {effect}")
    return [f"  {note}" for note in notes]


def print_top(analysis: "Analysis", count: int, contamination: float = 0.05) -> None:
    from owleye.explain import Explainer

    explainer = Explainer(analysis, contamination)
    top, changes = analysis.top(count), analysis.changes(contamination)
    header, align = ["rank", "node", "score", "group", "leading reason"], "rlrrl"
    rows: list[list[object]] = [
        [it.rank, it.node, f"{it.score:.2f}", it.group or "", _opening(str(it.reasons[0]))]
        for it in explainer.of(top)
    ]
    if changes:
        header[1:1], align = ["previous", "new"], "rrllrrl"
        for row, at in zip(rows, top, strict=True):
            row[1:1] = changes["previous_rank"][at] or "", "new" if changes["new"][at] else ""
    print_table(header, rows, align)
    if explainer.groups:
        print()
        _print_groups(explainer.groups, changes.get("new"))


def _print_groups(groups: "Sequence[Group]", new: "np.ndarray | None") -> None:
    from owleye.previous import count_new

    shown = groups[:TERMINAL_GROUPS]
    header, align = ["group", "kind", f"what its members did ({len(shown)} of {len(groups):,})"], "rll"
    rows: list[list[object]] = [[it.number, it.kind, it.summary()] for it in shown]
    if new is not None:
        header[1:1], align = ["new members"], "rrll"
        for row, group in zip(rows, shown, strict=True):
            row.insert(1, count_new(new, group.indices) or "")
    print_table(header, rows, align)


def _opening(reason: str) -> str:
    """Its first part, with what is usual."""
    return re.split("; (?!usually)", reason)[0]


@grouped
def explain(
    path: GraphPath,
    names: Annotated[
        list[str], Argument(metavar="NODE...", help="Node ids, or indices if the graph has none.")
    ],
    reading: Reading,
    running: Running,
    model: ModelPath = None,
    known: KnownPath = None,
    contamination: Contamination = 0.05,
    as_json: AsJson = False,
) -> None:
    """Say why some nodes scored as they did."""
    reading.check_outputs([], [path, model, known])
    from owleye import io, ranking
    from owleye.explain import Explainer

    ranking.flagged_count(1, contamination)
    detector, graph = running.load(model), reading.read(path)
    nodes = [name if at >= 0 else io.unguard(name) for name, at in zip(names, graph.find(names), strict=True)]
    indices, analysis = graph.locate(nodes), detector.analyse(graph, known)
    explanations = list(Explainer(analysis, contamination).of(indices))
    say(*summary(graph), *labels_summary(analysis))
    if as_json:
        print(json.dumps([each.to_dict() for each in explanations], indent=2))
    else:
        print("\n\n".join("\n".join(map(inert, each.lines())) for each in explanations))


@grouped
def evaluate(
    paths: GraphPaths,
    reading: Reading,
    running: Running,
    model: ModelPath = None,
    shots: Annotated[
        int, Option(help="Labels to give the model, half of each class; left out of the metrics.")
    ] = 0,
    trials: Annotated[int, Option(min=1, help="Repeats, with successive seeds.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Measure AUROC, AUPRC and recall@k on labelled graphs."""
    reading.check_outputs([], [*paths, model])
    reading.check_several(paths)
    import numpy as np

    from owleye import evaluation
    from owleye.progress import track

    detector, names, notes, results = running.load(model), [], [], []
    seeds = range(detector.seed, detector.seed + trials)
    for path in track(paths, "Graphs"):
        graph = reading.read(path)
        names.append(graph.name)
        notes += summary(graph) + [f"  known labels: {shots // 2} anomalous, {shots // 2} normal"] * bool(
            shots
        )
        if any(each.is_added for each in detector.dictionaries):
            notes += labels_summary(detector.analyse(graph))
        runs = [evaluation.evaluate(detector, graph, shots=shots, seed=seed) for seed in seeds]
        results.append([list(asdict(run).values()) for run in runs])
    say(*notes)
    table = np.array(results)  # [graphs, trials, metrics]
    means = [
        dict(zip(METRICS, runs.mean(axis=0), strict=True))
        | {f"{name}_std": spread for name, spread in zip(METRICS, runs.std(axis=0), strict=True)}
        for runs in (*table, table.mean(axis=0))
    ]
    if as_json:
        graphs = [{"graph": name} | mean for name, mean in zip(names, means, strict=False)]
        print(json.dumps({"shots": shots, "trials": trials, "graphs": graphs, "mean": means[-1]}, indent=2))
        return
    rows = [
        [name]
        + [
            f"{100 * it[key]:.1f}" + (f" +- {100 * it[f'{key}_std']:.1f}" if trials > 1 else "")
            for key in METRICS
        ]
        for name, it in zip([*names, "mean"], means, strict=True)
    ]
    print_table(["graph", *METRICS.values()], rows if len(names) > 1 else rows[:1], "lrrr")
