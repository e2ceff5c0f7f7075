"""Pools on disk. Planting and profiling take most of a training run, and are the same in the next one."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import scipy.sparse as sp
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from owleye.atomic import replacing
from owleye.data.graph import Graph
from owleye.models.dictionary import Dictionary
from owleye.training.pools import Pool

# The code that makes the rows. A change to it must not be answered with the old ones.
SOURCES = (
    "statistics/*.py",
    "statistics/*.c",
    "synthetic/*.py",
    "training/curriculum.py",
    "training/pools.py",
)


def cached(
    folder: Path | None, settings: object, graphs: Sequence[Graph], make: Callable[[], list[Pool]]
) -> list[Pool]:
    """What `make` gives. It is called unless `folder` has the pools of these settings and graphs."""
    if folder is None:
        return make()
    path = folder / f"{_key(settings, graphs)}.safetensors"
    if path.exists():
        return _read(path)
    pools = make()
    _write(path, [pool.patterns for pool in pools])
    return pools


def _key(settings: object, graphs: Sequence[Graph]) -> str:
    digest, package = hashlib.sha256(repr(settings).encode()), Path(__file__).parents[1]
    for path in sorted(path for pattern in SOURCES for path in package.glob(pattern)):
        digest.update(path.read_bytes())
    for graph in graphs:
        features = sp.csr_matrix(graph.features)
        digest.update(f"{graph.name} {features.shape} {sp.issparse(graph.features)}".encode())
        for array in *graph.neighbours(), features.indptr, features.indices, features.data, graph.labels:
            digest.update(b"none" if array is None else array.tobytes())
    return digest.hexdigest()[:24]


def _write(path: Path, pools: list[Dictionary]) -> None:
    tensors = {
        f"{at}.{part}": tensor
        for at, pool in enumerate(pools)
        for part in ("rows", "labels", "channels")
        if (tensor := getattr(pool, part)) is not None
    }
    entries = [(pool.name, pool.nodes, pool.kind) for pool in pools]
    with replacing(path) as temporary:
        save_file(tensors, temporary, {"pools": json.dumps(entries)})


def _read(path: Path) -> list[Pool]:
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            entries = json.loads(file.metadata()["pools"])
    except (SafetensorError, TypeError, KeyError) as error:
        raise ValueError(f"{path}: is damaged; delete it to plant those graphs again") from error
    return [
        Pool(
            Dictionary(
                name,
                tensors[f"{at}.rows"],
                tensors[f"{at}.labels"],
                tuple(nodes),
                tensors.get(f"{at}.channels"),
                kind,
            )
        )
        for at, (name, nodes, kind) in enumerate(entries)
    ]
