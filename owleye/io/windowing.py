"""A log cut down to a window, with the earlier events as its nodes' history."""

from dataclasses import replace

import numpy as np

from owleye.arrays.operations import full
from owleye.data.graph import Graph
from owleye.data.history import History
from owleye.io.window import Span


def windowed(graph: Graph, span: Span) -> Graph:
    """A node without an event in the window is left out: idle nodes would make any activity look unusual."""
    events = graph.events
    assert events is not None and events.times is not None
    inside = events.take(span.holds(events.times))
    active = full(graph.num_nodes, False)
    active[inside.sources] = active[inside.targets] = True
    earlier = events.take((events.times >= span.start) & (events.times < span.since))
    assert earlier.times is not None
    history = History(earlier, float(earlier.times.min()), span.since) if len(earlier) else None
    cut = graph.among(np.flatnonzero(active), inside, history)
    notes = [f"window: {span} ({len(inside):,} events)", *_history_notes(cut, span)]
    if idle := graph.num_nodes - cut.num_nodes:
        notes.append(f"not scored (no event in the window): {idle:,} nodes")
    if untimed := np.count_nonzero(np.isnan(events.times)):
        notes.append(f"not used (no time, so in no window): {untimed:,} events")
    if graph.log is not None and cut.log is None:
        notes.append(f"scored as an undirected graph: {inside.why_no_log()}")
    return replace(
        cut, notes=(*notes, *graph.notes), roles=graph.roles, listed_type=graph.listed_type, is_window=True
    )


def _history_notes(graph: Graph, span: Span) -> list[str]:
    if span.start == span.since:
        return ["history: turned off"] if np.isfinite(span.since) else []
    if graph.log is None:
        return ["history: not used, since the window is no log"]
    if graph.history is None:
        since = f" from {span.written(span.start)} on" if np.isfinite(span.start) else ""
        return [f"history: none, since there are no earlier events{since}"]
    events, known = graph.history.events, full(graph.num_nodes, False)
    known[events.sources] = known[events.targets] = True
    return [
        f"history: from {span.written(graph.history.start)} "
        f"({len(events):,} earlier events of {known.sum():,} of the {graph.num_nodes:,} nodes)"
    ]
