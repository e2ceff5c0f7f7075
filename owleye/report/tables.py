"""The tables of a case: its events, and the nodes that take part."""

from itertools import islice
from typing import Any

import numpy as np

from owleye.data.graph import Graph
from owleye.report.names import named, shown
from owleye.tracing.log import IndexedLog
from owleye.tracing.words import EventWords

MOST_VALUES = 12  # columns; more are an embedding


def event_table(log: IndexedLog, events: np.ndarray, telling: np.ndarray, most: int) -> dict[str, Any]:
    """If there are too many, the telling ones are kept, then the largest."""
    given, total = log.events, len(events)
    if total > most:
        events = events[np.lexsort((-log.levels[events], ~np.isin(events, telling)))[:most]]
    events = log.in_time_order(np.sort(events))
    columns = (name for name in dict.fromkeys([*log.tracers, *given.values]) if name)
    names = [*islice((it for it in columns if not np.isnan(given.values[it][events]).all()), MOST_VALUES)]
    relations = (
        None if given.relations is None else np.array(given.relation_names, object)[given.relations[events]]
    )
    return _ends(log.graph, given.sources[events], given.targets[events]) | {
        "total": total,
        "times": _numbers(log.times[events]) if given.is_timed else None,
        "relations": None if relations is None else relations.tolist(),
        "values": [{"name": shown(name), "cells": _numbers(given.values[name][events])} for name in names],
        "telling": np.isin(events, telling).astype(int).tolist(),
    }


def link_table(graph: Graph, links: np.ndarray, most: int) -> dict[str, Any]:
    """[2, links], in the form of `event_table`."""
    plain: dict[str, Any] = {
        "total": links.shape[1],
        "times": None,
        "relations": None,
        "values": [],
        "telling": [],
    }
    return _ends(graph, links[0, :most], links[1, :most]) | plain


def traffic(words: EventWords, node: int, events: np.ndarray, exact: bool) -> dict[str, Any]:
    """What a node sent and received among `events`, which ascend. An export needs the `exact` figures."""
    cells: dict[str, dict[str, Any]] = {}
    for name, side in ("sent", "out"), ("received", "in"):
        own = words.log.index.of(node, side)
        own = own[events.take(events.searchsorted(own), mode="clip") == own] if len(events) else events
        total = words.total(own)
        size = float(np.exp(np.nan_to_num(words.log.levels[own])).sum()) if total else len(own)
        text = total or (f"{len(own):,}" if len(own) else "")
        cells[name] = {"size": round(size, 3), "text": text}
        if exact:
            totals = {shown(it): float(f"{value:.15g}") for it, value in words.log.totals(own).items()}
            cells[name] |= {"count": len(own), "totals": totals}
    return cells


def _ends(graph: Graph, sources: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
    """Each end is a place in `nodes`."""
    nodes, places = np.unique(np.r_[sources, targets], return_inverse=True)
    ones, others = places.reshape(2, -1).tolist()
    names = [named(graph.id_of(it)) if it < graph.num_nodes else {"name": "(empty)"} for it in nodes.tolist()]
    return {"nodes": names, "sources": ones, "targets": others}


def _numbers(values: np.ndarray) -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]
