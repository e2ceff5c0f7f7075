"""Why a node scored as it did."""

from owleye.explain.attention import AttentionMap, Resemblance
from owleye.explain.contributions import Contribution
from owleye.explain.explainer import Explainer, explain
from owleye.explain.explanation import Explanation
from owleye.explain.partners import Event
from owleye.explain.reasons import Reason

__all__ = [
    "AttentionMap",
    "Contribution",
    "Event",
    "Explainer",
    "Explanation",
    "Reason",
    "Resemblance",
    "explain",
]
