"""Suspicious groups: nodes with high scores, and the events or links that tie them together."""

from owleye.groups.finding import find_groups
from owleye.groups.group import Group

__all__ = ["Group", "find_groups"]
