"""The families of planted anomaly. Each turns a small group of nodes into anomalies of random strength."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from owleye.kinds import CUT_OFF_RING, DENSE_GROUP, STRAY_EDGES, UNLIKE_NEIGHBOURS, UNUSUAL_VALUES
from owleye.synthetic.editing import GraphEditor


def clique(editor: GraphEditor, nodes: np.ndarray) -> None:
    """Strangers link to each other, and keep their other edges."""
    editor.link_together(nodes, min(1.0, editor.rng.uniform(0.6, 1.6)))


def ring(editor: GraphEditor, nodes: np.ndarray) -> None:
    """Strangers link to each other, in one ring or in a few small ones, and to few others."""
    editor.cut(nodes, min(1.0, editor.rng.uniform(0.7, 1.2)))
    for members in np.array_split(nodes, editor.rng.integers(1, len(nodes) // 4 + 2)):
        editor.link(members, np.roll(members, 1))
        editor.link_together(members, min(1.0, editor.rng.uniform(0.1, 0.5) + 3 / len(members)))


def lockstep(editor: GraphEditor, nodes: np.ndarray) -> None:
    """Half of the group links to the other half, as bought followers do: dense, with no triangles."""
    editor.link(nodes[::2, None], nodes[None, 1::2], min(1.0, editor.rng.uniform(0.8, 1.4)))


def camouflaged_clique(editor: GraphEditor, nodes: np.ndarray) -> None:
    """A clique whose members dilute it with edges to their neighbours' neighbours."""
    clique(editor, nodes)
    sources = np.repeat(nodes, editor.rng.integers(2, len(nodes) + 3))
    editor.link(sources, editor.a_neighbour(editor.a_neighbour(sources)))


def rewired(editor: GraphEditor, nodes: np.ndarray) -> None:
    """A node's edges move to strangers."""
    editor.cut(nodes, 1.0)
    sources = np.repeat(nodes, np.maximum(editor.degree[nodes], 3))
    editor.link(sources, editor.anyone(len(sources)))


def spammer(editor: GraphEditor, nodes: np.ndarray) -> None:
    """A node gains many edges to strangers."""
    count = (editor.degree.mean() + 3) * (1.5 + 2 * editor.rng.pareto(1.0, len(nodes)))
    count = np.minimum(count, min(editor.graph.num_nodes / 2, 2000))
    sources = np.repeat(nodes, count.astype(int))
    editor.link(sources, editor.anyone(len(sources)))


def swapped(editor: GraphEditor, nodes: np.ndarray) -> None:
    """A node takes the features of the most distant of 50 others (the injection of Ding et al. 2019)."""
    rows = editor.rows(nodes)
    for row in rows:
        candidates = editor.rows(editor.anyone(50))
        row[:] = candidates[np.square(candidates - row, dtype=np.float64).sum(1).argmax()]
    editor.set_rows(nodes, rows)


def impostor(editor: GraphEditor, nodes: np.ndarray) -> None:
    """Camouflaged: a node's features blend two strangers', and are odd only among its neighbours."""
    one, other = editor.rows(editor.anyone(len(nodes))), editor.rows(editor.anyone(len(nodes)))
    editor.set_rows(nodes, np.where(editor.rng.random(one.shape) < 0.8, one, other))


def outlier(editor: GraphEditor, nodes: np.ndarray) -> None:
    """Each node has far-out values in a few columns of its own."""
    editor.set_rows(nodes, np.vstack([_pushed(editor, row[None]) for row in editor.rows(nodes)]))


def glaring(editor: GraphEditor, nodes: np.ndarray) -> None:
    """Values that no ordinary node comes near: huge in a column or two, or well out in many."""
    rng, sample, rows = editor.rng, editor.sample, editor.rows(nodes)
    spread = sample.std(axis=0)
    varied = np.flatnonzero(spread > 0) if spread.any() else np.arange(len(spread))
    for row in rows:
        if rng.random() < 0.5:
            columns = rng.choice(varied, rng.integers(1, 4))
            row[columns] += (np.ptp(sample[:, columns], axis=0) + 1e-6) * 10 ** rng.uniform(0.5, 3.5)
        else:
            columns = rng.permutation(varied)[: max(int(min(len(varied), 128) * rng.uniform(0.3, 1.3)), 1)]
            signs = np.where(rng.random(len(columns)) < rng.choice([0.5, 1]), 1, -1)
            row[columns] += spread[columns] * signs * rng.uniform(4, 12)
    editor.set_rows(nodes, rows)


def shifted(editor: GraphEditor, nodes: np.ndarray) -> None:
    """The group has far-out values in the same few columns."""
    editor.set_rows(nodes, _pushed(editor, editor.rows(nodes)))


def inflated(editor: GraphEditor, nodes: np.ndarray) -> None:
    """Each node does far more of what it did: its amounts grow, and it takes on others' flags and words."""
    rng, sample, rows = editor.rng, editor.sample, editor.rows(nodes)
    middle = np.median(sample, axis=0)
    for _ in range(rng.integers(2, 12)):
        other = editor.rows(editor.anyone(len(nodes)))
        rows = np.where(np.abs(other - middle) > np.abs(rows - middle), other, rows)
    flags = ((sample == sample.min(0)) | (sample == sample.max(0))).all(0)
    editor.set_rows(
        nodes, np.where(flags, rows, middle + (rows - middle) * rng.uniform(1, 3, (len(nodes), 1)))
    )


def throwaway(editor: GraphEditor, nodes: np.ndarray) -> None:
    """A shifted group that keeps few of its edges, like accounts made for one job."""
    shifted(editor, nodes)
    editor.cut(nodes, editor.rng.uniform(0.5, 0.9))
    editor.link(nodes, editor.a_neighbour(nodes))


def gang(editor: GraphEditor, nodes: np.ndarray) -> None:
    """A shifted group whose members link to each other, so that each resembles its neighbours."""
    shifted(editor, nodes)
    editor.cut(nodes, editor.rng.uniform(0, 0.9))
    editor.link_together(nodes, editor.rng.uniform(0.2, 0.8))


def scrambled(editor: GraphEditor, nodes: np.ndarray) -> None:
    """Camouflaged: every value is ordinary, but each comes from another node."""
    sample = editor.sample
    donors = editor.rng.integers(len(sample), size=(len(nodes), sample.shape[1]))
    editor.set_rows(nodes, np.take_along_axis(sample, donors, axis=0))


def _pushed(editor: GraphEditor, rows: np.ndarray) -> np.ndarray:
    """`rows`, with some columns moved into one tail, mostly the longer one."""
    rng, sample = editor.rng, editor.sample
    filled = max(np.count_nonzero(sample) / len(sample), 1)
    count = int(np.clip(filled * rng.uniform(0.1, 0.5), 2, None))
    columns = rng.permutation(sample.shape[1])[:count]
    values = np.sort(sample[:, columns], axis=0)
    low, middle, high = values[0], values[len(values) // 2], values[-1]
    up = np.where(
        rng.random(len(columns)) < 0.85, high - middle >= middle - low, rng.random(len(columns)) < 0.5
    )
    depth = (10 ** rng.uniform(-2.5, -1) * len(values) * rng.random((len(rows), len(columns)))).astype(int)
    moved = np.take_along_axis(values, np.where(up, len(values) - 1 - depth, depth), axis=0)
    # In a sparse column the tail may hold nothing but zeros: the value is then that of a typical entry.
    entries = sample[sample != 0]
    moved = np.where(up & (moved == middle), np.where(high > middle, high, entries[:1].sum()), moved)
    if rng.random() < 0.3:
        flags = ((values == low) | (values == high)).all(0)
        moved = np.where(flags, moved, middle + (moved - middle) * rng.uniform(1, 3))
    rows[:, columns] = np.where(rng.random(moved.shape) < 0.9, moved, rows[:, columns])
    return rows


@dataclass(frozen=True)
class Family:
    plant: Callable[[GraphEditor, np.ndarray], None]
    kind: str  # what an explanation should call it

    @property
    def needs_features(self) -> bool:
        return self.kind in (UNLIKE_NEIGHBOURS, UNUSUAL_VALUES)


FAMILIES = {
    plant.__name__: Family(plant, kind)
    for kind, plants in (
        (DENSE_GROUP, (clique, lockstep, camouflaged_clique)),
        (CUT_OFF_RING, (ring,)),
        (STRAY_EDGES, (rewired, spammer)),
        (UNLIKE_NEIGHBOURS, (swapped, impostor)),
        (UNUSUAL_VALUES, (outlier, glaring, shifted, inflated, throwaway, gang, scrambled)),
    )
    for plant in plants
}
