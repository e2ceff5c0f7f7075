"""Exact selection: the threshold under which a row's logits are dropped."""

import triton
import triton.language as tl

from .tiles import steps

COUNTING_PASSES = tl.constexpr(14)


@triton.jit
def _load_span(rows: tl.tensor, start: tl.tensor, padded: tl.tensor, SPAN: tl.constexpr) -> tl.tensor:
    columns = (start + tl.arange(0, SPAN))[None, :]
    return tl.load(rows[:, None] + columns, mask=columns < padded, other=float("inf"))


@triton.jit
def _count_below(
    held: tl.tensor, rows: tl.tensor, padded: tl.tensor, pivot: tl.tensor, SPAN: tl.constexpr
) -> tl.tensor:
    count = tl.sum((held < pivot[:, None]).to(tl.int32), 1)
    for start in steps(SPAN, padded, SPAN):
        count += tl.sum((_load_span(rows, start, padded, SPAN) < pivot[:, None]).to(tl.int32), 1)
    return count


@triton.jit
def _nearest_in(logits: tl.tensor, pivot: tl.tensor, downward: tl.tensor) -> tl.tensor:
    """`_nearest` for one span, negated where `downward`, so that one minimum serves both directions."""
    wanted = (logits < pivot[:, None]) == downward[:, None]
    return tl.min(tl.where(wanted, tl.where(downward[:, None], -logits, logits), float("inf")), 1)


@triton.jit
def _nearest(
    held: tl.tensor,
    rows: tl.tensor,
    padded: tl.tensor,
    pivot: tl.tensor,
    downward: tl.tensor,
    SPAN: tl.constexpr,
) -> tl.tensor:
    """The largest logit under the pivot where `downward`, elsewhere the smallest that is not under it."""
    best = _nearest_in(held, pivot, downward)
    for start in steps(SPAN, padded, SPAN):
        best = tl.minimum(best, _nearest_in(_load_span(rows, start, padded, SPAN), pivot, downward))
    return tl.where(downward, -best, best)


@triton.jit
def _ordered(bits: tl.tensor) -> tl.tensor:
    """Maps the bits of floats to integers of the same order, and back."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@triton.jit
def _halfway(low: tl.tensor, high: tl.tensor) -> tl.tensor:
    """The float in (low, high] with as many floats on either side."""
    lower, upper = _ordered(low.to(tl.int32, bitcast=True)), _ordered(high.to(tl.int32, bitcast=True))
    middle = _ordered((lower | upper) - ((lower ^ upper) >> 1)).to(tl.float32, bitcast=True)
    return tl.where(middle > low, middle, high)


@triton.jit
def find_threshold(
    rows: tl.tensor, padded: tl.tensor, cut: tl.tensor, low: tl.tensor, high: tl.tensor, SPAN: tl.constexpr
) -> tl.tensor:
    """Raise `low` until it drops all that the truncation drops.

    `rows` points at each row's logits, which end in +inf up to `padded`; `high` is their maximum. The
    (cut + 1)-th smallest stays between `low` and `high`. Any pivot with exactly `cut` logits under it
    ends the search. Ties may leave no such pivot, so later passes move the ends onto real logits.
    """
    held = _load_span(rows, 0, padded, SPAN)
    searching = (_count_below(held, rows, padded, low, SPAN) < cut) & (low < high)
    passes = 0
    while tl.max(searching.to(tl.int32), 0) > 0:
        pivot = 0.5 * low + 0.5 * high if passes < COUNTING_PASSES else _halfway(low, high)
        count = _count_below(held, rows, padded, pivot, SPAN)
        if passes >= COUNTING_PASSES:
            pivot = _nearest(held, rows, padded, pivot, count > cut, SPAN)
        low = tl.where(searching & (count <= cut), pivot, low)
        high = tl.where(searching & (count > cut), pivot, high)
        searching = searching & (count != cut) & (low < high)
        passes += 1
    return low
