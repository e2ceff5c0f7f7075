"""Finding the paper's graphs in a folder, and reading them as an experiment asks."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

import owleye
from owleye import Graph, synthetic

INJECTED = ("Cora", "Flickr", "ACM", "BlogCatalog", "CiteSeer", "PubMed")
ORGANIC = ("Facebook", "Weibo", "Reddit", "Amazon", "YelpChi", "Questions", "Tolokers")
ROW_SCALED = ("Amazon", "YelpChi")  # they match the paper's Table 19 only so
SUFFIXES = ("", ".mat", ".npz", ".bin", ".dgl")
PLANTED_FAMILIES = ("clique", "swapped")  # the two kinds in the injected graphs


class MissingGraphs(ValueError):
    """The folder lacks graphs that an experiment cannot do without."""


@dataclass(frozen=True)
class Source:
    """A graph file, known by its content, and how to read it."""

    name: str
    path: Path = field(compare=False)
    checksum: str
    scale_rows: bool = False
    factor: float = 1.0  # on every feature
    planted: float = 0.0  # the share of nodes made anomalous, beside the graph's own anomalies

    def as_in_paper(self) -> "Source":
        return replace(self, scale_rows=self.name in ROW_SCALED)

    def read(self, seed: int) -> Graph:
        graph = _read(self)
        if not self.planted:
            return graph
        planted = synthetic.plant(graph, PLANTED_FAMILIES, rate=self.planted, seed=seed).graph
        return replace(planted, labels=np.where(planted.labels == 1, 1, np.array(graph.labels)))


class Folder:
    """The paper's graphs under a folder, at any depth and in any letter case."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise ValueError(f"{path}: is not a folder")
        names = {name.casefold(): name for name in (*INJECTED, *ORGANIC)}
        self.sources: dict[str, Source] = {}
        for file in sorted(path.rglob("*")):
            name = names.get(file.stem.casefold())
            if name and file.suffix.casefold() in SUFFIXES and file.is_file():
                source = Source(name, file, checksum(file))
                if (first := self.sources.setdefault(name, source)) != source:
                    raise ValueError(f"{first.path} and {file} differ, and both are named {name}; keep one")
        if not self.sources:
            raise ValueError(f"{path}: holds none of the paper's graphs ({', '.join(names.values())})")

    def __contains__(self, name: str) -> bool:
        return name in self.sources

    def every(self, *names: str) -> tuple[Source, ...]:
        """All of these graphs. Tolokers stands in for an absent Questions."""
        if "Questions" not in self and "Tolokers" in self:
            names = tuple("Tolokers" if name == "Questions" else name for name in names)
        if missing := [name for name in names if name not in self]:
            raise MissingGraphs(
                f"it needs {', '.join(missing)}".replace("Questions", "Questions or Tolokers")
            )
        return tuple(self.sources[name] for name in names)

    def some(self, *names: str) -> tuple[Source, ...]:
        """Those of these graphs that are here: at least one."""
        if not any(name in self for name in names):
            raise MissingGraphs(f"it needs one of {', '.join(names)}")
        return tuple(self.sources[name] for name in names if name in self)


def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _read(source: Source) -> Graph:
    graph = owleye.read_graph(source.path, scale_rows=source.scale_rows)
    if graph.labels is None:
        raise ValueError(f"{source.path}: has no labels")
    return replace(graph, name=source.name, features=graph.features * source.factor)
