"""How much each added graph counted, in words."""

from collections.abc import Callable

from owleye.scored import ScoredGraph
from owleye.wording import share


def added_notes(analysis: ScoredGraph, shown: Callable[[object], str] = str) -> list[str]:
    labelled, notes = {each.name for each in analysis.model.dictionaries if each.cases}, []
    matched = {cases.name for scorer in analysis.base for cases in scorer.cases}
    for name, weight in analysis.added.items():
        if name not in labelled:
            counted = f"it has {share(weight)} of the weight of the normal patterns"
        elif name in matched:
            counted = f"its labels count {share(round(weight, 2) or weight)}"
        else:
            counted = "its labels count 0%, because this graph is not like it"
        notes.append(f"added graph {shown(name)!r}: {counted}")
    return notes
