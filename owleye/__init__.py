"""Zero-shot graph anomaly detection.

The names here load on first use, so that `owleye --help` needs no torch and `owleye.kernels` no DGL.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from owleye import cluster, kernels, plots, synthetic
    from owleye.data.events import Events
    from owleye.data.graph import Graph
    from owleye.detector import OwlEye
    from owleye.io import as_graph, read_graph, write_graph

__all__ = [
    "Events",
    "Graph",
    "OwlEye",
    "as_graph",
    "cluster",
    "kernels",
    "plots",
    "read_graph",
    "synthetic",
    "write_graph",
]

_HOMES = {
    "Events": "data.events",
    "Graph": "data.graph",
    "OwlEye": "detector",
    "as_graph": "io",
    "read_graph": "io",
    "write_graph": "io",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"owleye.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"owleye.{name}")
    raise AttributeError(f"module 'owleye' has no attribute {name!r}")
