"""Numbers with gaps, and categories, as the finite feature columns of a `Graph`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from owleye import memory
from owleye.arrays.operations import blockwise, of_columns, operation, rows_held, tallied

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
    values, notes = blockwise(lambda own: own[:, None] if own.ndim == 1 else own, values), []
    if huge := np.count_nonzero(np.abs(values) > _LARGEST):
        notes.append(f"{name!r}: {huge:,} values are lowered to float32's limit of 3.4e38")
    gaps = np.isnan(values)
    if (empty := blockwise(lambda own: own.any(axis=1), gaps)).any():
        notes.append(f"{name!r}: {empty.sum():,} empty cells get the column's median")
        values = np.where(gaps, of_columns(_medians_of_filled, values), values)
    if empty.sum() >= max(2, EMPTY_SHARE * len(values)):
        names, values = [*names, f"{name} is empty"], np.column_stack([values, empty])
    return Block(names, values.clip(-_LARGEST, _LARGEST).astype(np.float32), notes)


def from_categories(name: str, codes: np.ndarray, values: Sequence[str]) -> Block:
    """A column for each common value. `codes` are places in `values`, or -1."""
    common = np.sort(np.argsort(-tallied(codes + 1)[1:], kind="stable")[:MAX_CATEGORIES])
    memory.require(2 * rows_held(codes) * len(common), f"the categories of {name!r}")
    names, members = [f"{name}={values[code]}" for code in common], blockwise(np.equal.outer, codes, common)
    if len(values) <= MAX_CATEGORIES:
        return Block(names, members)
    note = f"{name!r}: the values beyond the {MAX_CATEGORIES} commonest share one column"
    others = (codes >= 0) & ~np.isin(codes, common)
    return Block([*names, f"{name}=(other)"], np.column_stack([members, others]), [note])


def _medians_of_filled(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.nanmedian(np.where(np.isnan(values).all(axis=0), 0, values), axis=0))


def stand_ins(block: Block) -> np.ndarray:
    """The row of a node that the block has none for: each column's median."""
    return of_columns(lambda own: np.quantile(own.astype(np.float32), 0.5, 0, method="lower"), block.values)


@operation
def gathered(blocks: Sequence[tuple[Block, np.ndarray]], nodes: int) -> np.ndarray:
    """The blocks side by side, each with its rows at the given nodes. Other nodes get its median."""
    widths = [len(block.names) for block, _ in blocks]
    memory.require(4 * nodes * sum(widths), f"{nodes:,} x {sum(widths):,} features")
    matrix = np.zeros((nodes, sum(widths)), np.float32)
    for (block, places), columns in zip(
        blocks, np.split(matrix, np.cumsum(widths, dtype=int), 1), strict=False
    ):
        if 0 < len(places) < nodes:
            columns[:] = stand_ins(block)
        columns[places] = block.values
    return matrix
