"""Numbers with gaps, and categories, as the finite feature columns of a `Graph`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from owleye import memory

MAX_CATEGORIES = 50
EMPTY_SHARE = 0.05  # fewer empty cells are accidents, and a column for them would single out their nodes
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Block:
    """The features that one column gives its rows, and what was done to make them."""

    names: list[str]
    values: np.ndarray  # [rows, names]
    notes: Sequence[str] = ()


def from_numbers(name: str, values: np.ndarray) -> Block:
    """`values` is a column, or a row of numbers for each node. NaN is an empty cell."""
    names = [name] if values.ndim == 1 else [f"{name}[{at}]" for at in range(values.shape[1])]
    values, notes = values.reshape(len(values), len(names)), []
    if huge := np.count_nonzero(np.abs(values) > _LARGEST):
        notes.append(f"{name!r}: {huge:,} values are lowered to float32's limit of 3.4e38")
    gaps = np.isnan(values)
    if (empty := gaps.any(axis=1)).any():
        notes.append(f"{name!r}: {empty.sum():,} empty cells get the column's median")
        values = np.where(gaps, np.nanmedian(np.where(gaps.all(axis=0), 0, values), axis=0), values)
    if empty.sum() >= max(2, EMPTY_SHARE * len(values)):
        names, values = [*names, f"{name} is empty"], np.c_[values, empty]
    return Block(names, values.clip(-_LARGEST, _LARGEST).astype(np.float32), notes)


def from_categories(name: str, codes: np.ndarray, values: Sequence[str]) -> Block:
    """A column for each common value. `codes` are places in `values`, or -1."""
    common = np.sort(np.argsort(-np.bincount(codes + 1)[1:], kind="stable")[:MAX_CATEGORIES])
    memory.require(2 * len(codes) * len(common), f"the categories of {name!r}")
    names, members = [f"{name}={values[code]}" for code in common], codes[:, None] == common
    if len(values) <= MAX_CATEGORIES:
        return Block(names, members)
    note = f"{name!r}: the values beyond the {MAX_CATEGORIES} commonest share one column"
    return Block([*names, f"{name}=(other)"], np.c_[members, (codes >= 0) & ~members.any(axis=1)], [note])


def gathered(blocks: Sequence[tuple[Block, np.ndarray]], nodes: int) -> np.ndarray:
    """The blocks side by side, each with its rows at the given nodes. Other nodes get its median."""
    widths = [len(block.names) for block, _ in blocks]
    memory.require(4 * nodes * sum(widths), f"{nodes:,} x {sum(widths):,} features")
    matrix = np.zeros((nodes, sum(widths)), np.float32)
    for (block, places), columns in zip(
        blocks, np.split(matrix, np.cumsum(widths, dtype=int), 1), strict=False
    ):
        if 0 < len(places) < nodes:
            columns[:] = np.quantile(block.values.astype(np.float32), 0.5, axis=0, method="lower")
        columns[places] = block.values
    return matrix
