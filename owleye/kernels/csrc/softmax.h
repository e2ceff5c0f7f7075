/* From a tile's logits to the unnormalised weights of its live keys. */
#pragma once

#include "tile.h"

#define EXP_KEYS (ROWS / 2) /* as many as the registers hold */

typedef struct {
    Lanes lowest, peak;
    Lanes floor; /* all logits under it together weigh less than e^-20, a 30th of float32's rounding error */
} Range;

static Range measure(const Lanes *logits, int64_t size, double temperature) {
    Floats low[2][2], high[2][2]; /* two chains each, to hide the latency */
    EACH_HALF low[0][h] = low[1][h] = high[0][h] = high[1][h] = logits[size - 1].half[h];
    for (int64_t i = 0; i + 1 < size; i += 2) UNROLLED for (int chain = 0; chain < 2; chain++) EACH_HALF {
        low[chain][h] = smaller(logits[i + chain].half[h], low[chain][h]);
        high[chain][h] = larger(logits[i + chain].half[h], high[chain][h]);
    }
    Range range;
    float reach = (20 + logf(size)) * temperature;
    EACH_HALF {
        range.lowest.half[h] = smaller(low[0][h], low[1][h]);
        range.peak.half[h] = larger(high[0][h], high[1][h]);
        range.floor.half[h] = range.peak.half[h] - reach;
    }
    return range;
}

/* A NaN is never below anything, so it stays live and reaches the result. */
static void list_live(Live *live, const Lanes *logits, int64_t size, const Range *range,
                      const Lanes *threshold) {
    /* One flat row keeps most keys live, and then it is not worth looking. */
    bool peaked = true;
    EACH_HALF peaked &= all(below(range->lowest.half[h], range->floor.half[h]));
    Floats limit[2] = {threshold->half[0], threshold->half[1]};
    int32_t count = 0, *keys = live->keys, *start = live->starts;
    for (int64_t first = 0; first < size; first += KEY_BLOCK) {
        int32_t end = least(size, first + KEY_BLOCK);
        *start++ = count;
        if (peaked)
            for (int32_t i = first; i < end; i++) {
                keys[count] = i;
                count += !all(both(below(logits[i].half[0], limit[0]), below(logits[i].half[1], limit[1])));
            }
        else
            for (int32_t i = first; i < end; i++) keys[count++] = i;
    }
    *start = live->count = count;
}

/* Weighs `count` keys, a step at a time for all of them: one key's steps would wait for each other.
 * The power of two is good to a relative 2e-7, and exactly 1 at the peak. */
INLINE void exponentiate_keys(const int count, Lanes *out, const Lanes *logits, const int32_t *keys,
                              const Floats peak[2], const Floats limit[2], Floats scale, Floats sum[2]) {
    static const float series[] = { /* minimax for 2^x on [-1/2, 1/2] */
        0.00132647273f, 0.00967151299f, 0.0555073358f, 0.240222424f, 0.693147004f, 1};
    const Floats rounder = splat(0x1.8p23f); /* adding it leaves the nearest integer in the low bits */
    Floats rest[EXP_KEYS][2], whole[EXP_KEYS][2], power[EXP_KEYS][2];
#define EACH_VECTOR UNROLLED for (int i = 0; i < count; i++) EACH_HALF
    EACH_VECTOR rest[i][h] = logits[keys[i]].half[h] - peak[h];
    EACH_VECTOR whole[i][h] = fused(rest[i][h], scale, rounder);
    EACH_VECTOR rest[i][h] = fused(rest[i][h], scale, rounder - whole[i][h]);
    EACH_VECTOR power[i][h] = splat(series[0]);
    UNROLLED for (int term = 1; term < 6; term++)
        EACH_VECTOR power[i][h] = fused(power[i][h], rest[i][h], splat(series[term]));
    EACH_VECTOR power[i][h] = (Floats)((Bits)power[i][h] + ((Bits)whole[i][h] << 23));
    EACH_VECTOR power[i][h] = zero_where(below(logits[keys[i]].half[h], limit[h]), power[i][h]);
    EACH_VECTOR sum[h] += out[i].half[h] = power[i][h];
}

/* Overwrites logits[i] with exp((logit - peak) / temperature) of the i-th live key, or 0 where that is
 * dropped, and returns the sum. */
static Lanes exponentiate(Lanes *logits, const Live *live, int64_t size, const Range *range,
                          const Lanes *threshold, double temperature) {
    Floats peak[2] = {range->peak.half[0], range->peak.half[1]};
    Floats limit[2] = {threshold->half[0], threshold->half[1]}, scale = splat(M_LOG2E / temperature);
    Lanes total = filled(0);
    const int32_t *keys = live->keys;
    for (int64_t block = 0; block * KEY_BLOCK < size; block++) {
        Floats sum[2] = {splat(0), splat(0)};
        int64_t i = live->starts[block], end = live->starts[block + 1];
        for (; i + EXP_KEYS <= end; i += EXP_KEYS)
            exponentiate_keys(EXP_KEYS, logits + i, logits, keys + i, peak, limit, scale, sum);
        for (; i < end; i++) exponentiate_keys(1, logits + i, logits, keys + i, peak, limit, scale, sum);
        EACH_HALF total.half[h] += sum[h];
    }
    return total;
}
