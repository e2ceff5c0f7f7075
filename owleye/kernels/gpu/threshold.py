"""Exact selection: the threshold under which a row's logits are dropped.

Logits are held as [pieces, rows, columns]. Triton gives each thread four neighbouring columns and deals the
rows out to the remaining threads, so a row stays inside one warp and counting it needs no barrier.
"""

import triton
import triton.language as tl

from .tiles import steps

COUNTING_PASSES = tl.constexpr(8)  # then the ends snap to logits
INTERPOLATED_PASSES = tl.constexpr(16)  # then the bracket is halved, which ends within 32 more
STREAMED_PIECES = tl.constexpr(4)  # what fits beside the logits that are held


@triton.jit
def _load(
    corner: tl.tensor,
    stride: tl.tensor,
    left: tl.tensor,
    PIECES: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """Loads a matrix and reshapes it: Triton versions lay out a load in three dimensions differently."""
    lines = tl.arange(0, PIECES * ROWS)[:, None]
    columns = lines // ROWS * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    logits = tl.load(corner + (lines % ROWS * stride + columns), mask=columns < left, other=float("inf"))
    return tl.reshape(logits, (PIECES, ROWS, COLUMNS))


@triton.jit
def _count_in(logits: tl.tensor, pivot: tl.tensor) -> tl.tensor:
    return tl.sum(tl.sum((logits < pivot[None, :, None]).to(tl.float32), 0), 1)  # exact up to 2^24


@triton.jit
def _count_below(
    held: tl.tensor, corner: tl.tensor, stride: tl.tensor, padded: tl.tensor, pivot: tl.tensor
) -> tl.tensor:
    COLUMNS: tl.constexpr = held.shape[2]
    count = _count_in(held, pivot)
    for start in steps(held.shape[0] * COLUMNS, padded, STREAMED_PIECES * COLUMNS, disable_licm=True):
        logits = _load(corner + start, stride, padded - start, STREAMED_PIECES, held.shape[1], COLUMNS)
        count += _count_in(logits, pivot)
    return count


@triton.jit
def _nearest_in(logits: tl.tensor, pivot: tl.tensor, downward: tl.tensor) -> tl.tensor:
    """`_nearest` for some of a row, negated where `downward`, so that one minimum serves both directions."""
    wanted = (logits < pivot[None, :, None]) == downward[None, :, None]
    signed = logits * tl.where(downward, -1.0, 1.0)[None, :, None]
    return tl.min(tl.min(tl.where(wanted, signed, float("inf")), 0), 1)


@triton.jit
def _nearest(
    held: tl.tensor,
    corner: tl.tensor,
    stride: tl.tensor,
    padded: tl.tensor,
    pivot: tl.tensor,
    downward: tl.tensor,
) -> tl.tensor:
    """The largest logit under the pivot where `downward`, elsewhere the smallest that is not under it."""
    COLUMNS: tl.constexpr = held.shape[2]
    best = _nearest_in(held, pivot, downward)
    for start in steps(held.shape[0] * COLUMNS, padded, STREAMED_PIECES * COLUMNS, disable_licm=True):
        logits = _load(corner + start, stride, padded - start, STREAMED_PIECES, held.shape[1], COLUMNS)
        best = tl.minimum(best, _nearest_in(logits, pivot, downward))
    return tl.where(downward, -best, best)


@triton.jit
def _log_odds(count: tl.tensor, size: tl.tensor) -> tl.tensor:
    """Close to linear in the pivot for bell-shaped logits. A float's bits are a good enough logarithm."""
    under, over = count + 0.5, size - count + 0.5
    return (under.to(tl.int32, bitcast=True) - over.to(tl.int32, bitcast=True)).to(tl.float32)


@triton.jit
def _ordered(bits: tl.tensor) -> tl.tensor:
    """Maps the bits of floats to integers of the same order, and back."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@triton.jit
def _halfway(low: tl.tensor, high: tl.tensor) -> tl.tensor:
    """The float between the two with as many floats on either side."""
    lower, upper = _ordered(low.to(tl.int32, bitcast=True)), _ordered(high.to(tl.int32, bitcast=True))
    return _ordered((lower | upper) - ((lower ^ upper) >> 1)).to(tl.float32, bitcast=True)


@triton.jit
def _work_left(searching: tl.tensor, wide: tl.tensor) -> tl.tensor:
    """0 if all rows are done, 1 if a snap would finish them, else 2. Only here do the warps meet."""
    return tl.max(tl.where(searching, 1 + wide.to(tl.int32), 0), 0)


@triton.jit
def find_threshold(
    corner: tl.tensor,
    stride: tl.tensor,
    size: tl.tensor,
    padded: tl.tensor,
    cut: tl.tensor,
    low: tl.tensor,
    high: tl.tensor,
    SPAN: tl.constexpr,
    ROW_THREADS: tl.constexpr,
) -> tl.tensor:
    """Raise `low` until it drops all that the truncation drops.

    Rows lie `stride` apart from `corner`. Each has `size` logits, then +inf up to `padded`, and `high` is its
    maximum. The (cut + 1)-th smallest stays between `low` and `high`. Any pivot with exactly `cut` logits
    under it ends the search. Ties may leave no such pivot, so later passes move the ends onto real logits.
    """
    held = _load(corner, stride, padded, SPAN // (4 * ROW_THREADS), low.shape[0], 4 * ROW_THREADS)
    total, wanted = size.to(tl.float32), cut.to(tl.float32)
    aim = _log_odds(wanted + 0.5, total)
    count = _count_below(held, corner, stride, padded, low)
    low_error = _log_odds(count, total) - aim
    high_error = _log_odds(tl.zeros_like(count) + total, total) - aim
    last_error = tl.zeros_like(count)
    searching = (count < wanted) & (low < high)
    wide = searching  # false once just one logit too many lies under `high`: a snap there finds the answer
    work, passes = _work_left(searching, wide), 0
    while work > 0:
        if passes < INTERPOLATED_PASSES:
            pivot = low - low_error / tl.maximum(high_error - low_error, 1) * (high - low)
        else:
            pivot = _halfway(low, high)
        pivot = tl.where(wide & (low < pivot) & (pivot < high), pivot, high)
        count = _count_below(held, corner, stride, padded, pivot)
        rises, falls = searching & (count <= wanted), searching & (count > wanted)
        if (work == 1) | (passes >= COUNTING_PASSES):
            pivot = _nearest(held, corner, stride, padded, pivot, count > wanted)
            rises = searching & (count <= wanted + 1)
        low, high = tl.where(rises, pivot, low), tl.where(falls, pivot, high)
        wide = tl.where(falls, count > wanted + 1, wide)
        searching = searching & (count != wanted) & (low < high)

        # Regula falsi, with the Illinois rule: an end that stays put twice running counts for half.
        error = _log_odds(count, total) - aim
        damping = tl.where(error * last_error > 0, 0.5, 1.0)
        low_error = tl.where(falls, low_error * damping, error)
        high_error = tl.where(falls, error, high_error * damping)
        last_error = error
        work, passes = _work_left(searching, wide), passes + 1
    return low
