"""The backward kernels. They recompute each tile of the softmax from three numbers a row.

One kernel owns rows of the query, the other rows of the keys and values, so no two programs add to the
same place and the result is repeatable.

The summary is differentiated as a softmax without values: a logit's slope is its share (`norms` carries
the gradient of the excess) plus `peak_slopes` if it is the row's largest. Its `values` is None.
"""

import triton
import triton.language as tl

from .tiles import add_rows, dot, exponentiate, load_rows, score, steps, tile_rows


@triton.jit
def _shares(logits, real_keys, entries, thresholds, peaks, norms, sharpness):
    threshold, peak = tl.load(thresholds + entries), tl.load(peaks + entries)
    return exponentiate(logits, real_keys, threshold, peak, sharpness) * tl.load(norms + entries)[:, None]


@triton.jit
def _at_peak(logits, real_keys, entries, peaks, peak_slopes):
    is_peak = (logits == tl.load(peaks + entries)[:, None]) & real_keys[None, :]
    return tl.where(is_peak, tl.load(peak_slopes + entries)[:, None], 0)


@triton.jit(do_not_specialize=["queries", "dictionaries"])
def query_gradient_kernel(
    query,  # [N, dk]
    keys,  # [M, dk]
    values,  # [M, dv]
    weights,  # [N, m]
    bounds,  # [m + 1]
    thresholds,  # [N, m] each
    peaks,
    norms,
    peak_slopes,
    grad_out,  # [N, dv]
    grad_weights,  # [N, m]
    grad_query,  # [N, dk], zeros
    share_scratch,  # [programs, ROWS, stride] each, for one dictionary
    gain_scratch,
    stride,
    queries,
    dictionaries,
    key_width,
    value_width,
    sharpness,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    NARROW: tl.constexpr,
):
    if NARROW:
        key_width, value_width = COLUMNS, COLUMNS
    program = tl.program_id(0).to(tl.int64)
    own_rows = program * ROWS + tl.arange(0, ROWS)
    for first in steps(program * ROWS, queries, tl.num_programs(0) * ROWS):
        rows, real = tile_rows(first, queries, ROWS)
        for j in steps(0, dictionaries, 1):
            begin, end = tl.load(bounds + j), tl.load(bounds + j + 1)
            size = (end - begin).to(tl.int32)
            entries = rows * dictionaries + j

            # A key's gain is grad_out . its value. The gains' mean under the softmax is the gradient of
            # the dictionary's weight, and every slope needs it.
            mean = tl.zeros((ROWS,), tl.float32)
            for offset in steps(0, size, KEYS):
                patterns, real_keys = tile_rows(begin + offset, end, KEYS)
                slots = own_rows[:, None] * stride + (offset + tl.arange(0, KEYS))[None, :]
                logits = score(query, rows, keys, patterns, key_width, DEPTH)
                shares = _shares(logits, real_keys, entries, thresholds, peaks, norms, sharpness)
                if values is None:
                    shares += _at_peak(logits, real_keys, entries, peaks, peak_slopes)
                tl.store(share_scratch + slots, shares)
                if values is not None:
                    gains = score(grad_out, rows, values, patterns, value_width, DEPTH)
                    tl.store(gain_scratch + slots, gains)
                    mean += tl.sum(shares * gains, 1)
            if values is not None:
                tl.store(grad_weights + entries, mean, mask=real)
            tl.debug_barrier()

            for column in steps(0, key_width, COLUMNS):
                total = tl.zeros((ROWS, COLUMNS), tl.float32)
                for offset in steps(0, size, DEPTH):
                    some, _ = tile_rows(begin + offset, end, DEPTH)
                    slopes = load_rows(share_scratch, own_rows, stride, offset, DEPTH)
                    if values is not None:
                        slopes *= load_rows(gain_scratch, own_rows, stride, offset, DEPTH) - mean[:, None]
                    total = dot(slopes, load_rows(keys, some, key_width, column, COLUMNS), total)
                if values is not None:
                    total *= (tl.load(weights + entries) * sharpness)[:, None]
                add_rows(grad_query, rows, real, key_width, column, total)
            tl.debug_barrier()


@triton.jit
def _spread(target, patterns, real_keys, tile, source, rows, width, DEPTH: tl.constexpr):
    """target[patterns] += tile.T @ source[rows]"""
    for column in steps(0, width, DEPTH):
        total = dot(tl.trans(tile), load_rows(source, rows, width, column, DEPTH), None)
        add_rows(target, patterns, real_keys, width, column, total)


@triton.jit(do_not_specialize=["queries", "dictionaries", "key_count"])
def key_gradient_kernel(
    query,
    keys,
    values,
    weights,
    bounds,
    thresholds,
    peaks,
    norms,
    peak_slopes,
    grad_out,
    grad_weights,  # as the other kernel left it
    key_tiles,  # [tiles, 2]: each tile's dictionary and first key
    grad_keys,  # [splits, M, dk], zeros; each split takes its share of the queries
    grad_values,  # [splits, M, dv], zeros
    key_count,
    queries,
    dictionaries,
    key_width,
    value_width,
    sharpness,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    NARROW: tl.constexpr,
):
    if NARROW:
        key_width, value_width = COLUMNS, COLUMNS
    tile, split = tl.program_id(0), tl.program_id(1).to(tl.int64)
    j, begin = tl.load(key_tiles + 2 * tile), tl.load(key_tiles + 2 * tile + 1)
    patterns, real_keys = tile_rows(begin, tl.load(bounds + j + 1), KEYS)
    targets = split * key_count + patterns
    for first in steps(split * ROWS, queries, tl.num_programs(1) * ROWS):
        rows, real = tile_rows(first, queries, ROWS)
        entries = rows * dictionaries + j
        logits = score(query, rows, keys, patterns, key_width, DEPTH)
        shares = _shares(logits, real_keys, entries, thresholds, peaks, norms, sharpness)
        if values is None:
            slopes = tl.where(
                real[:, None], shares + _at_peak(logits, real_keys, entries, peaks, peak_slopes), 0
            )
        else:
            shares *= tl.load(weights + entries, mask=real, other=0)[:, None]
            _spread(grad_values, targets, real_keys, shares, grad_out, rows, value_width, DEPTH)
            gains = score(grad_out, rows, values, patterns, value_width, DEPTH)
            slopes = shares * (gains - tl.load(grad_weights + entries)[:, None]) * sharpness
        _spread(grad_keys, targets, real_keys, slopes, query, rows, key_width, DEPTH)
