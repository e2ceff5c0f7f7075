"""What the page can ask of an analysis that follows a known-labels file."""

import threading
from typing import Any

from owleye.analysis import Analysis
from owleye.data.ids import saved_names
from owleye.io.known import Change
from owleye.io.known_file import Contents, KnownFile
from owleye.report.cases import Cases
from owleye.report.names import shown
from owleye.report.rendering import MAX_NOTE, render
from owleye.review.search import Search

MAX_TOP = 10_000
MAX_EVENTS = 100_000  # of one case
MAX_MATCHES = 30


class Session:
    """Marks never wait for a ranking, and cases come from the last one that was finished."""

    def __init__(
        self, analysis: Analysis, file: KnownFile, contamination: float = 0.05, top: int | None = None
    ) -> None:
        self._graph, self._file, self._ranking = analysis.graph, file, threading.Lock()
        self._labels = self._labels_in(file.read())
        self.cases = Cases(analysis.with_known(self._labels) if self._labels else analysis, contamination)
        self._top, self._search = top or self.cases.usual_top, Search(self._graph)

    def page(self) -> str:
        return render(self.cases, {"served": {"file": shown(self._file.path), "top": self._top}})

    def marks(self, version: str | None) -> dict[str, Any]:
        """Only the version, if that is the one that the page has."""
        return self._listed(self._file.read(), version)

    def change(self, changes: list[dict[str, Any]]) -> dict[str, Any]:
        """Each has an `id`, a `label` of 1, 0 or None, and perhaps a `note`. All are written, or none."""
        marked, parsed = {str(node): node for node in self._file.read().marks}, {}
        for change, at in zip(changes, self._graph.find([it["id"] for it in changes]).tolist(), strict=True):
            label, note = change["label"], change.get("note")
            if label is not None and (type(label) is not int or label not in (0, 1)):
                raise ValueError(f"a label must be 1, 0 or null, not {label!r}")
            if note is not None and (not isinstance(note, str) or len(note) > MAX_NOTE):
                raise ValueError(f"a note must be text of at most {MAX_NOTE:,} characters")
            # A node that this graph lacks may have been marked in another, and Undo may bring its mark back.
            if at < 0 and change["id"] not in marked and not change.get("absent"):
                self._graph.locate([change["id"]])
            parsed[self._graph.id_of(at) if at >= 0 else str(change["id"])] = Change(label, note)
        return self._listed(self._file.change(parsed), None)

    def queue(self, top: int, only_new: bool = False) -> dict[str, Any]:
        """Ranked by the marks that the file holds now."""
        top = _bounded(top, "top", max(MAX_TOP, self._top))
        with self._ranking:
            if (labels := self._labels_in(self._file.read())) != self._labels:
                self.cases = Cases(
                    self.cases.analysis.with_known(labels), self.cases.contamination, self.cases
                )
                self._labels = labels
            cases = self.cases
            nodes, groups = cases.open_nodes(only_new)[:top], cases.open_groups_first(only_new)[:top]
            return cases.queue(cases.node_rows(nodes), groups, only_new)

    def node(self, node: str, most: int) -> dict[str, Any]:
        return next(self.cases.node_cases(self._graph.locate([node]), _bounded(most, "most", MAX_EVENTS)))

    def group(self, member: str, most: int) -> dict[str, Any] | None:
        """The group that this node is in now: numbers change with the ranking, and groups may end."""
        cases = self.cases
        if not (number := cases.explainer.group_numbers[self._graph.locate([member])[0]]):
            return None
        group = cases.explainer.groups[number - 1]
        case = cases.group_case(group, _bounded(most, "most", MAX_EVENTS))
        return case | {"savedNames": [*saved_names(self._graph, group.nodes).items()]}

    def search(self, text: str, only_new: bool = False) -> dict[str, Any]:
        cases = self.cases
        found = self._search.matches(str(text), cases.explainer.scores)
        found = found[cases.is_new[found]] if only_new else found
        return {"rows": cases.node_rows(found[:MAX_MATCHES]), "total": len(found)}

    def _listed(self, contents: Contents, version: str | None) -> dict[str, Any]:
        """With the notes on nodes that have no mark, so that no new note replaces one unseen."""
        if version == contents.version:
            return {"version": version, "marks": None}
        notes = contents.table.notes_by_node().items()
        unmarked = [
            {"id": str(node), "label": None, "note": it} for node, it in notes if node not in contents.marks
        ]
        return {"version": contents.version, "marks": self.cases.marks(contents.marks) + unmarked}

    def _labels_in(self, contents: Contents) -> dict[Any, int]:
        present = (self._graph.find(contents.marks) >= 0).tolist()
        return {
            node: mark.label for (node, mark), it in zip(contents.marks.items(), present, strict=True) if it
        }


def _bounded(count: Any, name: str, most: int) -> int:
    if type(count) is not int or count < 1:
        raise ValueError(f"{name} must be a whole number, 1 or more, not {count!r}")
    return min(count, most)
