"""All that the page shows of an analysis, as JSON: its two queues, and the case of any node or group."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from owleye.analysis import Analysis
from owleye.arrays.operations import length
from owleye.data.checks import UNLABELLED
from owleye.explain import Explainer, Explanation
from owleye.explain.attention import LABELS
from owleye.groups import Group
from owleye.io.known import Mark
from owleye.ranking import highest_first
from owleye.report import drawing, tables
from owleye.report.names import named, score_text, shown
from owleye.report.workings import workings
from owleye.tracing.tracer import NOTHING

USUAL_TOP = 100, 1000  # without a `top`, the flagged nodes are listed, within these bounds
NEIGHBOURS_PER_EVENT = 0.25  # rows in a node's table of neighbours, for each in its table of events
MIN_NEIGHBOURS = 60


class Cases:
    """An `earlier` one, from before the labels changed, hands on its indexes."""

    def __init__(self, analysis: Analysis, contamination: float, earlier: "Cases | None" = None) -> None:
        self.analysis, self.graph, self.contamination = analysis, analysis.graph, contamination
        self.explainer: Explainer = Explainer(
            analysis, contamination, shown, earlier.explainer if earlier else None
        )
        order = analysis.top(len(analysis.scores))
        self.unmarked = order[analysis.known[order] == UNLABELLED]  # highest first
        whole = analysis.whole
        open_nodes = whole.known[: length(whole.scores)] == UNLABELLED
        self.flagged = int((whole.flags(contamination) & open_nodes).sum())
        new = whole.changes(contamination).get("new", False) & open_nodes
        self._open_counts = {False: int(open_nodes.sum()), True: int(new.sum())}  # by `only_new`
        self.changes = analysis.changes(contamination)
        self.is_new = np.zeros(self.graph.num_nodes, bool)
        self.is_new[: len(analysis.scores)] = self.changes.get("new", False)

    @property
    def usual_top(self) -> int:
        return int(np.clip(self.flagged, *USUAL_TOP))

    def queue(self, nodes: list[dict[str, Any]], groups: list[Group], only_new: bool) -> dict[str, Any]:
        """New nodes often rank below a queue's end, so they have a queue of their own."""
        totals = {
            "nodes": self._open_counts[only_new],
            "flagged": self.flagged,
            "groups": len(self.open_groups_first(only_new)),
        }
        if self.changes:
            totals["new"] = self._open_counts[True]
        return {
            "nodes": nodes,
            "groups": [*map(self.group_row, groups)],
            "totals": totals,
            "onlyNew": only_new,
        }

    def open_nodes(self, only_new: bool) -> np.ndarray:
        return self.unmarked[self.is_new[self.unmarked]] if only_new else self.unmarked

    def open_groups_first(self, only_new: bool) -> list[Group]:
        """Groups that the user has confirmed have the highest scores, and need no more work."""
        known = self.analysis.known
        groups = (it for it in self.explainer.groups if not only_new or self.is_new[it.indices].any())
        return sorted(groups, key=lambda group: (known[group.indices] == 1).all())

    def node_rows(self, nodes: np.ndarray) -> list[dict[str, Any]]:
        return [*map(self._node_row, nodes.tolist(), self._explanations(nodes))]

    def node_cases(self, nodes: np.ndarray, most: int) -> Iterator[dict[str, Any]]:
        """With up to `most` events each."""
        for node, explanation in zip(nodes.tolist(), self._explanations(nodes), strict=True):
            case = {"row": self._node_row(node, explanation)} | self._surroundings(node, explanation, most)
            if explanation:
                reasons = [
                    {"title": it.title, "text": it.text, "weight": round(it.weight, 2)}
                    for it in explanation.reasons
                ]
                moved = [(it.text, round(it.shift, 2)) for it in explanation.contributions]
                case |= {"reasons": reasons, "contributions": moved, "workings": workings(explanation)}
            yield case

    def group_row(self, group: Group) -> dict[str, Any]:
        return {
            "number": group.number,
            "title": group.kind,
            "text": group.summary(shown),
            "score": group.score,
            "scoreText": score_text(group.score),
            "members": [*map(named, group.nodes)],
        } | ({"new": int(self.is_new[group.indices].sum())} if self.changes else {})

    def group_case(self, group: Group, most: int) -> dict[str, Any]:
        words, members = self.explainer.event_words, group.indices
        case = {
            "row": self.group_row(group),
            "span": group.span,
            "nodes": self._node_table(members, np.sort(group.rows), exact=True),
        }
        if words is None:
            drawn = drawing.of_links(self.graph, self.describe, members, group.shared)
            return case | {"drawing": drawn, "events": tables.link_table(self.graph, group.links(), most)}
        drawn = drawing.of_events(words, self.describe, members, group.rows, group.rows)
        return case | {"drawing": drawn, "events": tables.event_table(words.log, group.rows, NOTHING, most)}

    def describe(self, node: int) -> dict[str, Any]:
        """What is shown of a node wherever it is named. One whose type is not listed has no rank."""
        graph, explainer = self.graph, self.explainer
        if node >= graph.num_nodes:
            return {"name": "(empty)"}
        described: dict[str, Any] = {**named(graph.id_of(node))}
        if node < len(self.analysis.scores):
            described |= {"rank": int(self.analysis.ranks[node]), "flagged": bool(explainer.flagged[node])}
            if self.changes:
                described["previousRank"] = int(self.changes["previous_rank"][node]) or None
                described["new"] = bool(self.is_new[node])
        if graph.types is not None:
            described["type"] = explainer.words.noun(node)
        return described | ({"group": int(number)} if (number := explainer.group_numbers[node]) else {})

    def marks(self, marks: Mapping[Any, Mark]) -> list[dict[str, Any]]:
        absent = (self.graph.find(marks) < 0).tolist()
        return [
            {**named(node), "label": mark.label}
            | ({"note": mark.note} if mark.note else {})
            | ({"absent": True} if lost else {})
            for (node, mark), lost in zip(marks.items(), absent, strict=True)
        ]

    def _explanations(self, nodes: np.ndarray) -> Iterator[Explanation | None]:
        listed = nodes < len(self.analysis.scores)
        found = self.explainer.of(nodes[listed])
        return (next(found) if is_listed else None for is_listed in listed)

    def _node_row(self, node: int, explanation: Explanation | None) -> dict[str, Any]:
        row, labels = self.describe(node), self.graph.labels
        if explanation:
            row |= {"score": explanation.score, "scoreText": score_text(explanation.score)}
            row |= {"title": explanation.reasons[0].title, "text": explanation.reasons[0].text}
        return row | (
            {} if labels is None or labels[node] == UNLABELLED else {"labelled": LABELS[labels[node]]}
        )

    def _surroundings(self, node: int, explanation: Explanation | None, most: int) -> dict[str, Any]:
        words, own = self.explainer.event_words, np.array([node])
        near = highest_first(self.graph.neighbours_of(node), self.explainer.scores)
        events = words.log.index.touching(own) if words else NOTHING
        parts = {
            "nodes": self._node_table(near[: max(int(most * NEIGHBOURS_PER_EVENT), MIN_NEIGHBOURS)], events),
            "neighbours": {
                "total": int(self.graph.degrees[node]),
                "flagged": int(self.explainer.flagged[near].sum()),
            },
        }
        if words is None:
            links = tables.link_table(self.graph, np.stack([np.full(len(near), node), near]), most)
            return parts | {
                "drawing": drawing.of_links(self.graph, self.describe, own, near),
                "events": links | {"total": int(self.graph.degrees[node])},
            }
        telling = explanation.rows if explanation else NOTHING
        drawn = drawing.of_events(words, self.describe, own, events, telling)
        table = tables.event_table(words.log, events, telling, most)
        if not self.graph.complete[node]:
            table["total"] = int(words.log.index.counts(own)[0])
        return parts | {"drawing": drawn, "events": table}

    def _node_table(self, nodes: np.ndarray, events: np.ndarray, exact: bool = False) -> list[dict[str, Any]]:
        words = self.explainer.event_words
        return [
            self.describe(it) | (tables.traffic(words, it, events, exact) if words else {})
            for it in nodes.tolist()
        ]
