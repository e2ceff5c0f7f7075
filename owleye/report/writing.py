"""The page as one file, with as much of the analysis as it has room for."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from owleye.analysis import Analysis
from owleye.atomic import check_output, replacing
from owleye.data.checks import UNLABELLED
from owleye.data.ids import saved_names
from owleye.io.known import Mark
from owleye.progress import track
from owleye.ranking import checked_top
from owleye.report.cases import Cases
from owleye.report.rendering import MAX_RANKED, render
from owleye.scored import MAX_KNOWN

NODE_EVENTS, GROUP_EVENTS = 100, 2000  # the most that a case lists
MAX_MEMBERS = 300  # of the groups, that get a case though they are not in the queue


def write_report(
    analysis: Analysis, path: str | os.PathLike[str], *, contamination: float = 0.05, top: int | None = None
) -> None:
    """Write a page with the groups, and the `top` nodes that the user has not labelled yet.

    By default those are the flagged ones, but at least 100 and at most 1,000. An analysis with `previous`
    gets as many of its new nodes too.

    >>> from owleye import OwlEye, synthetic
    >>> write_report(OwlEye.load().analyse(synthetic.generate_log(200).graph), "report.html", top=10)
    """
    top = None if top is None else checked_top(top)
    check_output(path)
    cases = Cases(analysis.subgraph(contamination), contamination)
    page = render(cases, {"saved": _saved(cases, top or cases.usual_top)})
    with replacing(path) as temporary:
        temporary.write_bytes(page.encode())


def _saved(cases: Cases, top: int) -> dict[str, Any]:
    analysis, choices = cases.analysis, (False, True) if cases.changes else (False,)
    queues = [(cases.open_nodes(it)[:top], cases.open_groups_first(it)[:top], it) for it in choices]
    queued = np.array([*dict.fromkeys(node for nodes, _, _ in queues for node in nodes)], int)
    groups = {group.number: group for _, listed, _ in queues for group in listed}.values()
    members = np.concatenate([queued[:0], *(group.indices for group in groups)])
    known = (np.flatnonzero(analysis.known == label)[:MAX_KNOWN] for label in (1, 0))
    others = np.setdiff1d(np.concatenate([members[~np.isin(members, queued)][:MAX_MEMBERS], *known]), queued)
    nodes = np.r_[queued, others]
    node_cases = list(track(cases.node_cases(nodes, NODE_EVENTS), "Writing the report", len(nodes)))
    rows = {node: case["row"] for node, case in zip(nodes, node_cases, strict=True)}
    ranked = np.setdiff1d(analysis.top(MAX_RANKED), nodes)
    saved = {
        "graph": analysis.graph.name,
        "queues": [cases.queue([rows[at] for at in own], listed, new) for own, listed, new in queues],
        "nodes": node_cases,
        "groups": [cases.group_case(group, GROUP_EVENTS) for group in groups],
        "ranked": [*map(cases.describe, ranked.tolist())],
        "marks": cases.marks(_marks(analysis)),
    }
    return saved | {"savedNames": [*saved_names(analysis.whole.graph, _ids(saved)).items()]}


def _ids(part: Any) -> Iterator[str]:
    """Of every node that the page names, since it can be marked there."""
    if isinstance(part, dict):
        yield from [part["id"]] if "id" in part else ()
        part = list(part.values())
    for each in part if isinstance(part, list | tuple) else ():
        if isinstance(each, dict | list | tuple):
            yield from _ids(each)


def _marks(analysis: Analysis) -> dict[Any, Mark]:
    """With those of the nodes that this graph lacks, which the next one may need."""
    known = np.flatnonzero(analysis.known != UNLABELLED)
    labels = zip(analysis.graph.node_ids()[known].tolist(), analysis.known[known].tolist(), strict=True)
    return {
        node: Mark(label, analysis.notes.get(node, "")) for node, label in (*labels, *analysis.absent.items())
    }
