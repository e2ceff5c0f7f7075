"""Why a node scored as it did."""

from owleye.explain.attention import AttentionMap, Resemblance
from owleye.explain.contributions import Contribution
from owleye.explain.explanation import Explanation, explain
from owleye.explain.reasons import Reason

__all__ = ["AttentionMap", "Contribution", "Explanation", "Reason", "Resemblance", "explain"]
