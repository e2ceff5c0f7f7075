"""The backward kernels. They recompute each tile of the softmax from three numbers a row.

One kernel owns rows of the query, the other rows of the keys and values, so no two programs add to the
same place and the result is repeatable.

The summary is differentiated as a softmax without values: a logit's slope is its share (`norms` carries
the gradient of the excess) plus `peak_slopes` if it is the row's largest. Its `values` is None.
"""

import triton
import triton.language as tl

from .tiles import (
    add_tile,
    addresses,
    dot,
    exponentiate,
    is_real,
    load_entries,
    load_tile,
    score,
    steps,
    store_entries,
)


@triton.jit
def _shares(
    logits: tl.tensor,
    keys_left: tl.tensor,
    entry: tl.tensor,
    left: tl.tensor,
    thresholds: tl.tensor,
    peaks: tl.tensor,
    norms: tl.tensor,
    peak_slopes: tl.tensor,
    sharpness: tl.tensor,
) -> tl.tensor:
    ROWS: tl.constexpr = logits.shape[0]
    threshold, peak = load_entries(thresholds + entry, left, ROWS), load_entries(peaks + entry, left, ROWS)
    shares = exponentiate(logits, keys_left, threshold, peak, sharpness)
    shares *= load_entries(norms + entry, left, ROWS)[:, None]
    if peak_slopes is not None:
        is_peak = (logits == peak[:, None]) & is_real(keys_left, logits.shape[1])[None, :]
        shares += tl.where(is_peak, load_entries(peak_slopes + entry, left, ROWS)[:, None], 0)
    return shares


@triton.jit(do_not_specialize=["queries", "dictionaries"])
def query_gradient_kernel(
    query: tl.tensor,  # [N, dk]
    keys: tl.tensor,  # [M, dk]
    values: tl.tensor,  # [M, dv]
    weights: tl.tensor,  # [m, N]
    bounds: tl.tensor,  # [m + 1]
    thresholds: tl.tensor,  # [m, N] each
    peaks: tl.tensor,
    norms: tl.tensor,
    peak_slopes: tl.tensor,
    grad_out: tl.tensor,  # [N, dv]
    grad_weights: tl.tensor,  # [m, N]
    grad_query: tl.tensor,  # [N, dk], zeros
    share_scratch: tl.tensor,  # [programs, ROWS, stride] each, for one dictionary
    gain_scratch: tl.tensor,
    stride: tl.tensor,
    queries: tl.tensor,
    dictionaries: tl.tensor,
    key_width: tl.tensor,
    value_width: tl.tensor,
    sharpness: tl.tensor,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    STEP: tl.constexpr,
    COLUMNS: tl.constexpr,
    NARROW: tl.constexpr,
) -> None:
    if NARROW:
        key_width, value_width = COLUMNS, COLUMNS
    if values is None:
        sharpness = 1.0  # as a constant it frees a register
    program = tl.program_id(0).to(tl.int64)
    own = program * ROWS * stride
    for first in steps(program * ROWS, queries, tl.num_programs(0) * ROWS, disable_licm=True):
        rows, left = query + first * key_width, queries - first
        for j in steps(0, dictionaries, 1, disable_licm=True):
            begin = tl.load(bounds + j)
            size = (tl.load(bounds + j + 1) - begin).to(tl.int32)
            entry = first + queries.to(tl.int64) * j

            for key in steps(0, size, KEYS):
                patterns = keys + (begin + key) * key_width
                logits = score(rows, left, patterns, size - key, key_width, ROWS, KEYS, DEPTH, NARROW)
                shares = _shares(
                    logits, size - key, entry, left, thresholds, peaks, norms, peak_slopes, sharpness
                )
                tl.store(addresses(share_scratch + own + key, stride, ROWS, KEYS), shares)
            tl.debug_barrier()

            # A key's gain is grad_out . its value. The gains' mean under the softmax is the gradient of
            # the dictionary's weight, and every slope needs it.
            if values is not None:
                mean = tl.zeros((ROWS,), tl.float32)
                for key in steps(0, size, KEYS):
                    grads, contents = grad_out + first * value_width, values + (begin + key) * value_width
                    gains = score(grads, left, contents, size - key, value_width, ROWS, KEYS, DEPTH, NARROW)
                    tl.store(addresses(gain_scratch + own + key, stride, ROWS, KEYS), gains)
                    mean += tl.sum(
                        gains * tl.load(addresses(share_scratch + own + key, stride, ROWS, KEYS)), 1
                    )
                store_entries(grad_weights + entry, left, mean)
                tl.debug_barrier()

            for column in steps(0, key_width, COLUMNS, disable_licm=True):
                total = tl.zeros((ROWS, COLUMNS), tl.float32)
                for key in steps(0, size, STEP):
                    slopes = tl.load(addresses(share_scratch + own + key, stride, ROWS, STEP))
                    if values is not None:
                        slopes *= (
                            tl.load(addresses(gain_scratch + own + key, stride, ROWS, STEP)) - mean[:, None]
                        )
                    corner = keys + (begin + key) * key_width + column
                    total = dot(slopes, load_tile(corner, key_width, size - key, STEP, COLUMNS), total)
                if values is not None:
                    total *= (load_entries(weights + entry, left, ROWS) * sharpness)[:, None]
                add_tile(grad_query + first * key_width + column, key_width, left, total)
            tl.debug_barrier()


@triton.jit
def _spread(
    target: tl.tensor,
    keys_left: tl.tensor,
    tile: tl.tensor,
    rows: tl.tensor,
    left: tl.tensor,
    width: tl.tensor,
    STEP: tl.constexpr,
) -> None:
    """target += tile.T @ rows"""
    for column in steps(0, width, STEP):
        total = dot(tl.trans(tile), load_tile(rows + column, width, left, tile.shape[0], STEP), None)
        add_tile(target + column, width, keys_left, total)


@triton.jit(do_not_specialize=["queries", "dictionaries", "key_count"])
def key_gradient_kernel(
    query: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    weights: tl.tensor,
    bounds: tl.tensor,
    thresholds: tl.tensor,
    peaks: tl.tensor,
    norms: tl.tensor,
    peak_slopes: tl.tensor,
    grad_out: tl.tensor,
    grad_weights: tl.tensor,  # as the other kernel left it
    key_tiles: tl.tensor,  # [tiles, 2]: each tile's dictionary and first key
    grad_keys: tl.tensor,  # [splits, M, dk], zeros; each split takes its share of the queries
    grad_values: tl.tensor,  # [splits, M, dv], zeros
    key_count: tl.tensor,
    queries: tl.tensor,
    dictionaries: tl.tensor,
    key_width: tl.tensor,
    value_width: tl.tensor,
    sharpness: tl.tensor,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    STEP: tl.constexpr,
    COLUMNS: tl.constexpr,
    NARROW: tl.constexpr,
) -> None:
    if NARROW:
        key_width, value_width = COLUMNS, COLUMNS
    tile, split = tl.program_id(0), tl.program_id(1).to(tl.int64)
    j, begin = tl.load(key_tiles + 2 * tile), tl.load(key_tiles + 2 * tile + 1)
    keys_left, target = tl.load(bounds + j + 1) - begin, split * key_count + begin
    for first in steps(split * ROWS, queries, tl.num_programs(1) * ROWS, disable_licm=True):
        rows, left, entry = query + first * key_width, queries - first, first + queries * j
        logits = score(rows, left, keys + begin * key_width, keys_left, key_width, ROWS, KEYS, DEPTH, NARROW)
        slopes = _shares(logits, keys_left, entry, left, thresholds, peaks, norms, peak_slopes, sharpness)
        if values is not None:
            grads = grad_out + first * value_width
            shares = slopes * load_entries(weights + entry, left, ROWS)[:, None]
            _spread(grad_values + target * value_width, keys_left, shares, grads, left, value_width, STEP)
            gains = score(
                grads, left, values + begin * value_width, keys_left, value_width, ROWS, KEYS, DEPTH, NARROW
            )
            slopes = shares * (gains - load_entries(grad_weights + entry, left, ROWS)[:, None]) * sharpness
        _spread(grad_keys + target * key_width, keys_left, slopes, rows, left, key_width, STEP)
