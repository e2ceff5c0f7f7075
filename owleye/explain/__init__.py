"""Why a node scored as it did."""

from owleye.explain.explanation import AttentionMap, Explanation, Resemblance, explain
from owleye.explain.reasons import Reason

__all__ = ["AttentionMap", "Explanation", "Reason", "Resemblance", "explain"]
