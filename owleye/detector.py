"""The detector that users call."""

import copy
import os
import threading
from collections.abc import Iterable, Iterator, Sequence, ValuesView
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import torch

from owleye.analysis import Analysis, analyse
from owleye.arrays.operations import gathered, is_partitioned
from owleye.cluster import read_graph as read_on_cluster
from owleye.data.graph import Graph
from owleye.explain import Explanation, explain
from owleye.io import as_graph
from owleye.kernels import BACKENDS
from owleye.learning.adding import added_patterns
from owleye.models import files
from owleye.models.config import Config, configure, settings_of
from owleye.models.dictionary import KNOWN, OWN, Dictionary
from owleye.models.model import Model, new_network
from owleye.precision import plain_torch
from owleye.ranking import flagged_count

Known = Any  # a mapping or a Series from nodes to 1 and 0, or a `node,label` file or DataFrame
# Held while a detector swaps its model. One of its own would stop it from being copied.
_EDITING = threading.Lock()


class OwlEye:
    """Ranks the nodes of a graph by how anomalous they are, without training on that graph.

    A graph is an `owleye.Graph`, or anything that `owleye.as_graph` takes. `settings` change those of
    the preset; docs/library.md lists them.

    >>> from owleye import synthetic
    >>> graph = synthetic.generate(500, features=None, families=["clique"], rate=0.03, seed=3).graph
    >>> scores = OwlEye.load().decision_function(graph)
    >>> int(graph.labels[scores.argmax()])
    1
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        seed: int = 0,
        device: str = "cpu",
        backend: str = "auto",
        **settings: Any,
    ) -> None:
        if backend not in BACKENDS:
            raise ValueError(f"backend must be one of {', '.join(BACKENDS)}, not {backend!r}")
        self.config: Config = configure(preset, **settings)
        self.seed = _checked_seed(seed)
        self.device = _checked_device(device)
        self.backend = backend
        self._model: Model | None = None

    @classmethod
    @plain_torch()
    def load(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        seed: int | None = None,
        device: str = "cpu",
        backend: str = "auto",
    ) -> "OwlEye":
        """The shipped model, or the one saved at `path`."""
        model = files.read_model(files.SHIPPED if path is None else path)
        detector = cls(seed=model.seed if seed is None else seed, device=device, backend=backend)
        model.network.to(detector.device)
        detector.config, detector._model = model.network.config, model
        return detector

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, with every setting of the preset, as in scikit-learn."""
        own = {
            "preset": self.config.preset,
            "seed": self.seed,
            "device": str(self.device),
            "backend": self.backend,
        }
        return own | {name: getattr(self.config, name) for name in settings_of(self.config.preset)}

    def set_params(self, **params: Any) -> "OwlEye":
        """`seed`, `device` and `backend` keep a trained model. Any other change needs `fit` again."""
        current = self.get_params()
        if params.get("preset", self.config.preset) != self.config.preset:
            current = {name: current[name] for name in ("seed", "device", "backend")}
        changed = type(self)(**current | params)
        with _EDITING:
            if self._model and changed.config == self.config:
                network = copy.deepcopy(self._model.network).to(changed.device)
                changed._model = replace(self._model, network=network)
            vars(self).update(vars(changed))
        return self

    def __sklearn_clone__(self) -> "OwlEye":
        """An untrained detector with the same settings."""
        return type(self)(**self.get_params())

    def save(self, path: str | os.PathLike[str]) -> None:
        """The file that it was loaded from is not replaced if somebody else has changed it since."""
        with _EDITING:
            source = files.write_model(replace(self.model, seed=self.seed), path)
            self._model = replace(self.model, source=source)

    @property
    def dictionaries(self) -> tuple[Dictionary, ...]:
        return self.model.dictionaries

    @property
    def losses(self) -> tuple[float, ...]:
        """The loss at each step of the last training run."""
        return self.model.losses

    def analyse(
        self,
        graph: Any,
        known: Known = None,
        *,
        seed: int | None = None,
        previous: Any = None,
        cluster: Any = None,
    ) -> Analysis:
        """Score a graph, and keep what ranks, flags, explanations and reports need.

        `previous` is an earlier run to compare with: its table of scores, as a path or a DataFrame, or its
        `Analysis`. It changes no score, and adds `previous_rank` and `new` to the table.

        With a `cluster`, which is a Dask scheduler's address or a `Client`, its workers read and score the
        graph. `owleye.cluster.read_graph` does the reading alone, and takes options.

        >>> import networkx as nx
        >>> graph = nx.barabasi_albert_graph(500, 2, seed=0)
        >>> graph.add_edges_from(nx.complete_graph(range(400, 410)).edges)
        >>> analysis = OwlEye.load().analyse(graph)
        >>> group = analysis.groups()[0]
        >>> group.kind, sorted(group.nodes)
        ('dense group', [400, 401, 402, 403, 404, 405, 406, 407, 408, 409])
        >>> int(analysis.with_known({400: 0}).ranks[400])
        500
        """
        seed = self.seed if seed is None else _checked_seed(seed)
        known = {} if known is None else known
        if not is_partitioned(graph):
            graph = as_graph(graph) if cluster is None else read_on_cluster(graph, cluster)
        if previous is not None and not graph.is_window:  # such as one day's file
            graph = replace(graph, is_window=True)
        return analyse(self.model, graph, known, seed, self.backend, previous)

    def decision_function(
        self, graph: Any, known: Known = None, *, seed: int | None = None, cluster: Any = None
    ) -> np.ndarray:
        """One score a node, in node order; higher is more suspicious.

        `known` maps nodes to 1 (anomalous) or 0, or is a `node,label` file or DataFrame. If the graph was
        read with a `node_type`, only the nodes of that type get a score.
        """
        return gathered(self.analyse(graph, known, seed=seed, cluster=cluster).scores)

    def predict(
        self, graph: Any, contamination: float = 0.05, known: Known = None, *, cluster: Any = None
    ) -> np.ndarray:
        """1 for the `contamination` share of the nodes with the highest scores, else 0.

        >>> from owleye import synthetic
        >>> int(OwlEye.load().predict(synthetic.generate(500).graph, contamination=0.02).sum())
        10
        """
        flagged_count(1, contamination)
        return gathered(self.analyse(graph, known, cluster=cluster).flags(contamination)).astype(np.int64)

    def explain(self, graph: Any, nodes: Iterable[Any], known: Known = None) -> list[Explanation]:
        """Why each of `nodes` scored as it did.

        >>> from owleye import synthetic
        >>> graph = synthetic.generate(500, families=["clique"], rate=0.03, seed=3).graph
        >>> (explanation,) = OwlEye.load().explain(graph, [graph.labels.argmax()])
        >>> explanation.reasons[0].kind
        'dense group'
        """
        graph = as_graph(graph)
        indices = graph.locate(nodes)
        return explain(self.analyse(graph, known), indices)

    @plain_torch(gradients=True)
    def fit(
        self,
        graphs: Any,
        *,
        real: Any = None,
        cache: str | os.PathLike[str] | None = None,
        keep_ids: bool = False,
    ) -> "OwlEye":
        """Train from the start. Some graph must have labels of both classes; the others need none.

        `real` are labelled graphs, logs and tables from other fields than those to be scored. The model keeps
        only what they have in common. `cache` is a folder in which the planted rows stay for the next run.

        >>> from owleye import synthetic
        >>> detector = OwlEye("paper", width=8, patterns=20, steps=3).fit(synthetic.generate(300).graph)
        >>> detector.save("model.safetensors")
        >>> len(OwlEye.load("model.safetensors").losses)
        3
        """
        if not isinstance(cache, str | os.PathLike | None):
            raise ValueError(f"cache must be the path of a folder, not {cache!r}")
        network = new_network(self.config)
        network.initialise(self.seed)
        start = Model(network.to(self.device), (), self.seed, ())
        return self._train(start, graphs, None, False, keep_ids, real, None if cache is None else Path(cache))

    @plain_torch(gradients=True)
    def finetune(self, graphs: Any, steps: int | None = None, *, keep_ids: bool = False) -> "OwlEye":
        """Train further on `graphs`, and add their patterns."""
        if steps is not None:
            configure(self.config.preset, steps=steps)
        return self._train(self.model, graphs, steps, True, keep_ids)

    @plain_torch()
    def add_patterns(self, graph: Any, name: str | None = None, *, keep_ids: bool = False) -> "OwlEye":
        """Add a dictionary of this graph's patterns, with its labels if it has any. No weight changes.

        The nodes' ids are stored only with `keep_ids`.

        >>> from owleye import synthetic
        >>> detector = OwlEye.load().add_patterns(synthetic.generate(500).graph, "march")
        >>> detector.dictionaries[-1].name
        'march'
        """
        model, graph = self.model, as_graph(graph)
        added = added_patterns(model, _new_name(name, graph, model), graph, keep_ids, self.seed, self.backend)
        with _EDITING:  # another thread may have edited the detector in the meantime
            if self.model.network is not model.network:
                raise ValueError(f"{graph.name}: another thread changed the detector; add the graph again")
            added = replace(added, name=_new_name(name, graph, self.model))
            self._model = replace(self.model, dictionaries=(*self.dictionaries, added))
        return self

    def remove_patterns(self, name: str) -> "OwlEye":
        with _EDITING:
            others = tuple(dictionary for dictionary in self.dictionaries if dictionary.name != name)
            if len(others) == len(self.dictionaries):
                names = ", ".join(repr(dictionary.name) for dictionary in others) or "none"
                raise ValueError(f"the model has no dictionary {name!r}; it has {names}")
            self.model.network.check(others)
            self._model = replace(self.model, dictionaries=others)
        return self

    def __repr__(self) -> str:
        state = f"{len(self._model.dictionaries)} dictionaries" if self._model else "not fitted"
        return f"OwlEye({self.config.preset!r}, {state})"

    @property
    def model(self) -> Model:
        """The trained network and its dictionaries."""
        if self._model is None:
            raise ValueError(
                "this detector is not trained: call fit(), or use OwlEye.load() for the shipped model"
            )
        return self._model

    def _train(
        self,
        start: Model,
        graphs: Any,
        steps: int | None,
        finetuning: bool,
        keep_ids: bool,
        real: Any = None,
        cache: Path | None = None,
    ) -> "OwlEye":
        from owleye.training.fitting import train  # scoring does not need it, and starts sooner without

        before = start if finetuning else self._model
        own: dict[str, Graph] = {}
        others: dict[str, Graph] = {}
        taken = [dictionary.name for dictionary in start.dictionaries]
        for named, given in (own, graphs), (others, [] if real is None else real):
            for graph in _listed(given):
                named[_unused(graph.name, [*taken, *own, *others])] = graph
        copied = replace(start, network=copy.deepcopy(start.network))
        trained = train(copied, own, steps, self.seed, self.backend, finetuning, others, cache, keep_ids)
        with _EDITING:
            if self._model and (before is None or self._model.dictionaries is not before.dictionaries):
                raise ValueError("another thread edited the detector during training, which was not kept")
            self._model = replace(trained, source=self.model.source if finetuning else None)
        return self


def _listed(graphs: Any) -> list[Graph]:
    """One graph, or several, as in a DGL dataset. A tuple that starts with a matrix is one graph."""
    pair = isinstance(graphs, tuple) and len(graphs) > 0 and hasattr(graphs[0], "shape")
    several = isinstance(graphs, list | tuple | Iterator | ValuesView) or hasattr(graphs, "has_cache")
    return [as_graph(graph) for graph in graphs] if several and not pair else [as_graph(graphs)]


def _new_name(name: str | None, graph: Graph, model: Model) -> str:
    taken = [dictionary.name for dictionary in model.dictionaries]
    if name is None:
        return _unused(graph.name, taken)
    if not isinstance(name, str) or not name:
        raise ValueError("a dictionary's name must be some text")
    if _unused(name, taken) != name:
        raise ValueError(f"the name {name!r} is taken; choose another, or remove that dictionary first")
    return name


def _unused(name: str, taken: Sequence[str]) -> str:
    candidates = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 4)))
    return next(candidate for candidate in candidates if candidate not in (*taken, OWN, KNOWN))


def _checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise ValueError(f"seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}")
    return int(seed)


def _checked_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        device = torch.device("meta")
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be cpu, cuda or cuda:N, not {name!r}")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device {name!r} is not available: PyTorch sees {torch.cuda.device_count()} GPUs")
    return device
