"""An explanation holds the very weights that made a node's score."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from owleye.explain.attention import LABELS, AttentionMap, Resemblance
from owleye.explain.contributions import Contribution
from owleye.explain.partners import Event
from owleye.explain.reasons import Reason

PRINTED_PARTNERS = 20


@dataclass(frozen=True, eq=False)
class Explanation:
    node: Any
    type: str
    score: float
    rank: int
    of: int
    known: int | None  # the user's own label, which puts the score above or below all others
    shares: dict[str, float]  # of the attributes, the structure and the events in the zero-shot score
    discounts: dict[str, float]  # taken off each channel's evidence; a floor makes one negative
    shifts: dict[str, float]  # what each dictionary of labelled cases added to it
    history: float  # what a window's history added to it
    contributions: tuple[Contribution, ...]  # what in the node moved it most, given those cases
    reasons: tuple[Reason, ...]  # the leading one first
    group: int | None  # the number of its group
    partners: tuple[Any, ...]  # its group's other members, else the nodes that its reason is about
    events: tuple[Event, ...]  # the most telling few, in time order
    dictionaries: dict[str, float]  # how much each counted in the reconstructions; they sum to 1
    resembles: tuple[Resemblance, ...]
    rows: np.ndarray = field(repr=False)  # of all its telling events in `graph.event_table()`, largest first
    embeddings: dict[str, np.ndarray] = field(repr=False)
    attention: tuple[AttentionMap, ...] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """All but the arrays, ready for JSON."""
        arrays = "rows", "embeddings", "attention"
        return {name: value for name, value in vars(self).items() if name not in arrays} | {
            "node": _plain(self.node),
            "partners": [*map(_plain, self.partners)],
            "events": [
                vars(it) | {"source": _plain(it.source), "target": _plain(it.target)} for it in self.events
            ],
            "contributions": [*map(vars, self.contributions)],
            "reasons": [*map(vars, self.reasons)],
            "resembles": [*map(vars, self.resembles)],
        }

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        kind = "" if self.type == "node" or str(self.node).startswith(self.type) else f" ({self.type})"
        lines = [f"Node {self.node}{kind}: rank {self.rank:,} of {self.of:,}, score {self.score:.3g}"]
        if self.known is not None:
            lines.append(f"  You labelled it {LABELS[self.known]}, which sets its score.")
        lines.append(
            "  From: " + ", ".join(f"{channel} {share:.0%}" for channel, share in self.shares.items())
        )
        lines += [f"  Moved {self.history:+.2f} by its history"] * (self.history >= 0.005)
        lines += [f"  Moved {shift:+.2f} by the cases in {name}" for name, shift in self.shifts.items()]
        lines += [f"    {it.shift:+5.2f}  {it.text}" for it in self.contributions]
        lines.append(
            "  Reasons:"
            if 4 * self.rank <= self.of + 3
            else "  It is not among the suspicious. What is least usual about it:"
        )
        lines += [f"    {reason.weight:4.0%}  {reason}" for reason in self.reasons]
        if self.partners:
            named, more = self.partners[:PRINTED_PARTNERS], len(self.partners) - PRINTED_PARTNERS
            title = "Partners" if self.group is None else f"In group {self.group}, with"
            lines.append(f"  {title}: {', '.join(map(str, named))}" + f" and {more:,} more" * (more > 0))
        lines += ["  Most telling events:"] * bool(self.events) + [f"    {it.text}" for it in self.events]
        counted = (f"{name} {weight:.0%}" for name, weight in self.dictionaries.items() if weight >= 0.005)
        lines += ["  Dictionaries: " + ", ".join(counted), "  Resembles:"]
        lines += [
            f"    {it.weight:4.0%}  {it.node} ({it.label}; {it.dictionary}; {it.channel})"
            for it in self.resembles
        ]
        return lines


def _plain(node: Any) -> int | str | None:
    return node if isinstance(node, int | str | None) else str(node)
