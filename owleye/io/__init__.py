"""Graphs in, tables out."""

from owleye.io.errors import InputError
from owleye.io.known import read_known
from owleye.io.reading import as_graph, read_graph, write_graph
from owleye.io.scores import guard, unguard, write_scores

__all__ = [
    "InputError",
    "as_graph",
    "guard",
    "read_graph",
    "read_known",
    "unguard",
    "write_graph",
    "write_scores",
]
