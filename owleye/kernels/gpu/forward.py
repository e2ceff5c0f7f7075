"""The forward kernels: truncated attention (Eq. 11 and 12) and the summary behind Eq. 10."""

import triton
import triton.language as tl

from .threshold import find_threshold
from .tiles import add_rows, dot, exponentiate, load_rows, score, steps, tile_rows


@triton.jit(do_not_specialize=["queries", "dictionaries"])
def attention_kernel(
    query,  # [N, dk]
    keys,  # [M, dk]
    values,  # [M, dv]
    weights,  # [N, m]
    bounds,  # [m + 1], where each dictionary starts
    cuts,  # [m]
    out,  # [N, dv], zeros
    floors,  # [N, m] each: where the search for the threshold starts,
    thresholds,  # the smallest logit that may stay,
    peaks,  # the largest logit
    norms,  # and 1 / the softmax's sum
    scratch,  # [programs, ROWS, stride], one dictionary's logits
    stride,
    queries,
    dictionaries,
    key_width,
    value_width,
    temperature,
    sharpness,  # 1 / temperature
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    NARROW: tl.constexpr,
    SPAN: tl.constexpr,
    SPAN_ROWS: tl.constexpr,
):
    if NARROW:
        key_width, value_width = COLUMNS, COLUMNS
    program = tl.program_id(0).to(tl.int64)
    own_rows = program * ROWS + tl.arange(0, ROWS)
    for first in steps(program * ROWS, queries, tl.num_programs(0) * ROWS):
        rows, real = tile_rows(first, queries, ROWS)
        for j in steps(0, dictionaries, 1):
            begin, end, cut = tl.load(bounds + j), tl.load(bounds + j + 1), tl.load(cuts + j).to(tl.int32)
            padded = tl.cdiv((end - begin).to(tl.int32), KEYS) * KEYS
            entries = rows * dictionaries + j

            # Score the dictionary.
            lowest = tl.full((ROWS,), float("inf"), tl.float32)
            peak = tl.full((ROWS,), -float("inf"), tl.float32)
            for offset in steps(0, padded, KEYS):
                patterns, real_keys = tile_rows(begin + offset, end, KEYS)
                logits = score(query, rows, keys, patterns, key_width, DEPTH)
                lowest = tl.minimum(lowest, tl.min(logits, 1))
                peak = tl.maximum(peak, tl.max(logits, 1))
                slots = scratch + own_rows[:, None] * stride + (offset + tl.arange(0, KEYS))[None, :]
                tl.store(slots, tl.where(real_keys[None, :], logits, float("inf")))
            # Logits further down than this weigh less than e^-20 together, which float32 cannot show.
            reach = (20 + tl.log((end - begin).to(tl.float32))) * temperature
            tl.store(floors + entries, tl.maximum(lowest, peak - reach), mask=real)
            tl.store(peaks + entries, peak, mask=real)
            tl.debug_barrier()

            # Select, a few whole rows at a time.
            for row in steps(0, tl.minimum(queries - first, ROWS), SPAN_ROWS):
                few, few_real = tile_rows(first + row, queries, SPAN_ROWS)
                low = tl.load(floors + few * dictionaries + j)
                if cut > 0:
                    high = tl.load(peaks + few * dictionaries + j)
                    starts = scratch + (program * ROWS + few - first) * stride
                    low = find_threshold(starts, padded, cut, low, high, SPAN)
                tl.store(thresholds + few * dictionaries + j, low, mask=few_real)
            tl.debug_barrier()

            # Weigh the values.
            threshold = tl.load(thresholds + entries)
            for column in steps(0, value_width, COLUMNS):
                mixture = tl.zeros((ROWS, COLUMNS), tl.float32)
                total = tl.zeros((ROWS,), tl.float32)
                for offset in steps(0, padded, DEPTH):
                    some, some_real = tile_rows(begin + offset, end, DEPTH)
                    saved = load_rows(scratch, own_rows, stride, offset, DEPTH)
                    shares = exponentiate(saved, some_real, threshold, peak, sharpness)
                    total += tl.sum(shares, 1)
                    mixture = dot(shares, load_rows(values, some, value_width, column, COLUMNS), mixture)
                norm = tl.div_rn(tl.full((ROWS,), 1, tl.float32), total)
                tl.store(norms + entries, norm, mask=real)
                scale = tl.load(weights + entries) * norm
                add_rows(out, rows, real, value_width, column, mixture * scale[:, None])
            tl.debug_barrier()


@triton.jit(do_not_specialize=["queries", "dictionaries"])
def summary_kernel(
    query,  # [N, dk]
    keys,  # [M, dk]
    bounds,  # [m + 1]
    peaks,  # [N, m] each: the largest logit,
    excesses,  # the log-sum-exp less that,
    ties,  # and how many keys reach it
    queries,
    dictionaries,
    key_width,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    NARROW: tl.constexpr,
):
    if NARROW:
        key_width = COLUMNS
    program = tl.program_id(0).to(tl.int64)
    j = program % dictionaries
    rows, real = tile_rows(program // dictionaries * ROWS, queries, ROWS)
    begin, end = tl.load(bounds + j), tl.load(bounds + j + 1)
    peak = tl.full((ROWS,), -3.4028234e38, tl.float32)  # finite, so that logits of -inf give no NaN
    total = tl.zeros((ROWS,), tl.float32)
    tied = tl.zeros((ROWS,), tl.float32)
    for offset in steps(0, (end - begin).to(tl.int32), KEYS):
        patterns, real_keys = tile_rows(begin + offset, end, KEYS)
        logits = score(query, rows, keys, patterns, key_width, DEPTH)
        logits = tl.where(real_keys[None, :], logits, -float("inf"))
        higher = tl.maximum(peak, tl.max(logits, 1))
        total = total * tl.exp(peak - higher) + tl.sum(tl.exp(logits - higher[:, None]), 1)
        tied = tl.where(higher > peak, 0, tied) + tl.sum((logits == higher[:, None]).to(tl.float32), 1)
        peak = higher
    entries = rows * dictionaries + j
    tl.store(peaks + entries, tl.where(total == total, peak, total), mask=real)  # a maximum passes over NaN
    tl.store(excesses + entries, tl.log(total), mask=real)
    tl.store(ties + entries, tied, mask=real)
