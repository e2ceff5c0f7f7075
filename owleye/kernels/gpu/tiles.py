"""The tile shapes that the launcher chooses from, and the steps that all kernels share.

The launcher hands over contiguous float32 with widths padded to whole tiles. Rows past the end of an
array are read as its last row and never written. Row numbers are int64, and so is every offset.
"""

from dataclasses import dataclass
from typing import Any

import triton
import triton.language as tl

INTERPRETED = not isinstance(tl.sum, triton.JITFunction)


@dataclass(frozen=True)
class Tiling:
    rows: int  # queries in a tile
    keys: int  # keys in a tile
    depth: int  # columns that one step of a logit adds up
    columns: int  # columns of a result that are accumulated together
    warps: int
    stages: int


# A narrow tiling takes all columns in one step, so that the loop over keys is the one that prefetches.
NARROW = (Tiling(64, 64, 32, 32, warps=4, stages=2), Tiling(64, 64, 64, 64, warps=4, stages=2))
WIDE = Tiling(64, 128, 32, 128, warps=8, stages=3)

SPANS = (128, 256, 2048)  # logits of a row that the selection holds in registers


def choose_tiling(width: int) -> Tiling:
    return next((tiling for tiling in NARROW if width <= tiling.columns), WIDE)


def choose_span(size: int) -> int:
    return next((span for span in SPANS if size <= span), SPANS[-1])


def _interpreted_steps(*bounds: Any) -> range:
    """Triton 3.6's interpreter cannot turn its own scalars into loop bounds under NumPy 2.4."""
    return range(*(bound.handle.data.item() if isinstance(bound, tl.tensor) else bound for bound in bounds))


steps = _interpreted_steps if INTERPRETED else tl.range


@triton.jit
def dot(left, right, total):
    # Three TF32 products of split operands carry float32's accuracy. One alone would not do: a
    # temperature of 0.001 multiplies its error by 1000.
    return tl.dot(left, right, total, input_precision="tf32x3")


@triton.jit
def load_rows(matrix, rows, width, start, COLUMNS: tl.constexpr):
    return tl.load(matrix + rows[:, None] * width + (start + tl.arange(0, COLUMNS))[None, :])


@triton.jit
def add_rows(matrix, rows, real, width, start, tile):
    """Only one program ever adds to an address, so the order is fixed; the atomic just saves a load."""
    address = matrix + rows[:, None] * width + (start + tl.arange(0, tile.shape[1]))[None, :]
    tl.atomic_add(address, tile, mask=real[:, None], sem="relaxed")


@triton.jit
def tile_rows(first, end, COUNT: tl.constexpr):
    """The COUNT row numbers from `first` on, held below `end`, and which of them are real."""
    rows = first + tl.arange(0, COUNT).to(tl.int64)
    return tl.minimum(rows, end - 1), rows < end


@triton.jit
def score(left, left_rows, right, right_rows, width, DEPTH: tl.constexpr):
    """left[left_rows] @ right[right_rows].T

    Every kernel gets its logits here, in one tiling, so backward drops the keys that forward dropped.
    """
    total = tl.zeros((left_rows.shape[0], right_rows.shape[0]), tl.float32)
    for start in steps(0, width, DEPTH):
        others = load_rows(right, right_rows, width, start, DEPTH)
        total = dot(load_rows(left, left_rows, width, start, DEPTH), tl.trans(others), total)
    return total


@triton.jit
def exponentiate(logits, real_keys, threshold, peak, sharpness):
    """exp((logit - peak) / temperature), or 0 for a dropped key. A NaN is never dropped."""
    dropped = (logits < threshold[:, None]) | (real_keys == 0)[None, :]
    return tl.exp(tl.where(dropped, -float("inf"), logits - peak[:, None]) * sharpness)
