"""The steps on tiles that all kernels share.

The launcher hands over contiguous float32 with widths padded to whole tiles. A tile is addressed by
its first row, in 64 bits, and by how many rows the array has left from there. Spare rows read as zero
and are never written.
"""

from typing import Any

import triton
import triton.language as tl

INTERPRETED = not isinstance(tl.sum, triton.JITFunction)
LOG2_E = tl.constexpr(1.4426950408889634)


if INTERPRETED:

    def steps(*bounds: Any, **hints: Any) -> range:
        """Triton 3.6's interpreter cannot turn its own scalars into loop bounds under NumPy 2.4."""
        return range(*(end.handle.data.item() if isinstance(end, tl.tensor) else end for end in bounds))

    def dot(left: Any, right: Any, total: Any) -> Any:
        """NumPy's float32 product rounds each column its own way, which would part copies of one key."""
        product = tl.dot(left.to(tl.float64), right.to(tl.float64), out_dtype=tl.float64).to(tl.float32)
        return product if total is None else total + product

else:
    steps = tl.range

    @triton.jit
    def dot(left: tl.tensor, right: tl.tensor, total: tl.tensor) -> tl.tensor:
        # Three TF32 products of split operands come close to float32. One alone would not do: a
        # temperature of 0.001 multiplies its error by 1000.
        return tl.dot(left, right, total, input_precision="tf32x3")


@triton.jit
def is_real(left: tl.tensor, COUNT: tl.constexpr) -> tl.tensor:
    return tl.arange(0, COUNT) < tl.minimum(left, COUNT).to(tl.int32)


@triton.jit
def addresses(corner: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tl.tensor:
    return corner + (tl.arange(0, ROWS)[:, None] * width + tl.arange(0, COLUMNS)[None, :])


@triton.jit
def load_tile(
    corner: tl.tensor, width: tl.tensor, left: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tensor:
    return tl.load(addresses(corner, width, ROWS, COLUMNS), mask=is_real(left, ROWS)[:, None], other=0)


@triton.jit
def add_tile(corner: tl.tensor, width: tl.tensor, left: tl.tensor, tile: tl.tensor) -> None:
    """Only one program ever adds to an address, so the order is fixed; the atomic just saves a load."""
    real = is_real(left, tile.shape[0])[:, None]
    tl.atomic_add(addresses(corner, width, tile.shape[0], tile.shape[1]), tile, mask=real, sem="relaxed")


@triton.jit
def load_entries(first: tl.tensor, left: tl.tensor, ROWS: tl.constexpr) -> tl.tensor:
    """One number for each row of a tile, from an [m, N] array."""
    return tl.load(first + tl.arange(0, ROWS), mask=is_real(left, ROWS), other=0)


@triton.jit
def store_entries(first: tl.tensor, left: tl.tensor, entries: tl.tensor) -> None:
    tl.store(first + tl.arange(0, entries.shape[0]), entries, mask=is_real(left, entries.shape[0]))


@triton.jit
def score(
    rows: tl.tensor,
    rows_left: tl.tensor,
    keys: tl.tensor,
    keys_left: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    NARROW: tl.constexpr,
) -> tl.tensor:
    """rows @ keys.T for the tiles that start at these two addresses.

    Every kernel gets its logits here, in one tiling, so backward drops the keys that forward dropped.
    """
    total = tl.zeros((ROWS, KEYS), tl.float32)
    for start in steps(0, width, DEPTH, loop_unroll_factor=2 if NARROW else 1):  # 2 unrolls it fully
        right = tl.trans(load_tile(keys + start, width, keys_left, KEYS, DEPTH))
        total = dot(load_tile(rows + start, width, rows_left, ROWS, DEPTH), right, total)
    return total


@triton.jit
def exponentiate(
    logits: tl.tensor, keys_left: tl.tensor, threshold: tl.tensor, peak: tl.tensor, sharpness: tl.tensor
) -> tl.tensor:
    """exp((logit - peak) / temperature), or 0 for a dropped key. A NaN is never dropped."""
    dropped = (logits < threshold[:, None]) | (is_real(keys_left, logits.shape[1]) == 0)[None, :]
    return tl.exp2(tl.where(dropped, -float("inf"), logits - peak[:, None]) * (sharpness * LOG2_E))
