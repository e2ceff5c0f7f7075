"""The forward kernels: truncated attention (Eq. 11 and 12) and the summary behind Eq. 10."""

import triton
import triton.language as tl

from .threshold import find_threshold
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


@triton.jit(do_not_specialize=["queries", "dictionaries"])
def attention_kernel(
    query: tl.tensor,  # [N, dk]
    keys: tl.tensor,  # [M, dk]
    values: tl.tensor,  # [M, dv]
    weights: tl.tensor,  # [m, N]
    bounds: tl.tensor,  # [m + 1], where each dictionary starts
    cuts: tl.tensor,  # [m]
    out: tl.tensor,  # [N, dv], zeros
    floors: tl.tensor,  # [m, N] each: where the search for the threshold starts,
    thresholds: tl.tensor,  # the smallest logit that may stay,
    peaks: tl.tensor,  # the largest logit
    norms: tl.tensor,  # and 1 / the softmax's sum
    scratch: tl.tensor,  # [programs, ROWS, stride], one dictionary's logits
    stride: tl.tensor,
    queries: tl.tensor,
    dictionaries: tl.tensor,
    key_width: tl.tensor,
    value_width: tl.tensor,
    temperature: tl.tensor,
    sharpness: tl.tensor,  # 1 / temperature
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    STEP: tl.constexpr,
    COLUMNS: tl.constexpr,
    NARROW: tl.constexpr,
    SPAN: tl.constexpr,
    SPAN_ROWS: tl.constexpr,
    ROW_THREADS: tl.constexpr,
) -> None:
    if NARROW:
        key_width, value_width = COLUMNS, COLUMNS
    program = tl.program_id(0).to(tl.int64)
    scratch += program * ROWS * stride
    for first in steps(program * ROWS, queries, tl.num_programs(0) * ROWS, disable_licm=True):
        rows, left = query + first * key_width, queries - first
        for j in steps(0, dictionaries, 1, disable_licm=True):
            begin, cut = tl.load(bounds + j), tl.load(cuts + j).to(tl.int32)
            size = (tl.load(bounds + j + 1) - begin).to(tl.int32)
            padded = tl.cdiv(size, KEYS) * KEYS
            entry = first + queries.to(tl.int64) * j

            # Score the dictionary.
            lowest = tl.full((ROWS,), float("inf"), tl.float32)
            peak = tl.full((ROWS,), -float("inf"), tl.float32)
            for key in steps(0, size, KEYS):
                patterns = keys + (begin + key) * key_width
                logits = score(rows, left, patterns, size - key, key_width, ROWS, KEYS, DEPTH, NARROW)
                real = is_real(size - key, KEYS)[None, :]
                peak = tl.maximum(peak, tl.max(tl.where(real, logits, -float("inf")), 1))
                logits = tl.where(real, logits, float("inf"))
                lowest = tl.minimum(lowest, tl.min(logits, 1))
                tl.store(addresses(scratch + key, stride, ROWS, KEYS), logits)
            # Logits further down than this weigh less than e^-20 together, which float32 cannot show.
            reach = (20 + tl.log(size.to(tl.float32))) * temperature
            store_entries(floors + entry, left, tl.maximum(lowest, peak - reach))
            store_entries(peaks + entry, left, peak)
            tl.debug_barrier()

            # Select, as many whole rows at a time as the registers hold.
            for row in steps(0, tl.minimum(left, ROWS).to(tl.int32), SPAN_ROWS, disable_licm=True):
                low = load_entries(floors + entry + row, left - row, SPAN_ROWS)
                if cut > 0:
                    high = load_entries(peaks + entry + row, left - row, SPAN_ROWS)
                    corner = scratch + row * stride
                    low = find_threshold(corner, stride, size, padded, cut, low, high, SPAN, ROW_THREADS)
                store_entries(thresholds + entry + row, left - row, low)
            tl.debug_barrier()

            # Weigh the values.
            threshold = load_entries(thresholds + entry, left, ROWS)
            for column in steps(0, value_width, COLUMNS, disable_licm=True):
                mixture = tl.zeros((ROWS, COLUMNS), tl.float32)
                totals = tl.zeros((ROWS, STEP), tl.float32)  # summed after the loop, to save shuffles in it
                for key in steps(0, size, STEP):
                    saved = tl.load(addresses(scratch + key, stride, ROWS, STEP))
                    shares = exponentiate(saved, size - key, threshold, peak, sharpness)
                    totals += shares
                    corner = values + (begin + key) * value_width + column
                    mixture = dot(shares, load_tile(corner, value_width, size - key, STEP, COLUMNS), mixture)
                norm = tl.div_rn(tl.full((ROWS,), 1, tl.float32), tl.sum(totals, 1))
                store_entries(norms + entry, left, norm)
                scale = load_entries(weights + entry, left, ROWS) * norm
                add_tile(out + first * value_width + column, value_width, left, mixture * scale[:, None])
            tl.debug_barrier()


@triton.jit(do_not_specialize=["queries", "dictionaries"])
def summary_kernel(
    query: tl.tensor,  # [N, dk]
    keys: tl.tensor,  # [M, dk]
    bounds: tl.tensor,  # [m + 1]
    peaks: tl.tensor,  # [m, N] each: the largest logit,
    excesses: tl.tensor,  # the log-sum-exp less that,
    ties: tl.tensor,  # and how many keys reach it
    queries: tl.tensor,
    dictionaries: tl.tensor,
    key_width: tl.tensor,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    DEPTH: tl.constexpr,
    STEP: tl.constexpr,
    COLUMNS: tl.constexpr,
    NARROW: tl.constexpr,
) -> None:
    if NARROW:
        key_width = COLUMNS
    program = tl.program_id(0).to(tl.int64)
    first, j = program // dictionaries * ROWS, program % dictionaries
    rows, left = query + first * key_width, queries - first
    begin = tl.load(bounds + j)
    size = (tl.load(bounds + j + 1) - begin).to(tl.int32)
    peak = tl.full((ROWS,), -3.4028234e38, tl.float32)  # finite, so that logits of -inf give no NaN
    total = tl.zeros((ROWS,), tl.float32)
    tied = tl.zeros((ROWS,), tl.float32)
    for key in steps(0, size, KEYS):
        logits = score(
            rows, left, keys + (begin + key) * key_width, size - key, key_width, ROWS, KEYS, DEPTH, NARROW
        )
        logits = tl.where(is_real(size - key, KEYS)[None, :], logits, -float("inf"))
        higher = tl.maximum(peak, tl.max(logits, 1))
        total = total * tl.exp(peak - higher) + tl.sum(tl.exp(logits - higher[:, None]), 1)
        tied = tl.where(higher > peak, 0, tied) + tl.sum((logits == higher[:, None]).to(tl.float32), 1)
        peak = higher
    entry = first + queries * j
    store_entries(peaks + entry, left, tl.where(total == total, peak, total))  # a maximum passes over NaN
    store_entries(excesses + entry, left, tl.log(total))
    store_entries(ties + entry, left, tied)
