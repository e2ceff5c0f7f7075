/* Finds, for every lane at once, a threshold that drops exactly what the truncation drops.
 *
 * The wanted logit, the (cut + 1)-th smallest, is kept inside a bracket. A pass counts the logits under
 * a pivot and moves one end there. Any pivot with exactly `cut` logits under it will do. Where ties
 * leave no such pivot, dearer passes pull the ends onto real logits until they meet.
 */
#pragma once

#include "network.h"

#define COUNTING_PASSES 9      /* then the ends snap to logits */
#define INTERPOLATED_PASSES 20 /* then the bracket is halved, which ends within 32 more */

typedef struct {
    Floats low, high;
    Ints under_low, under_high;   /* at most `cut`, and more than `cut`, while the search is open */
    Floats low_error, high_error; /* of these counts, as log-odds */
    Floats last_error;
} Bracket;

INLINE void count_below(const Lanes *logits, int64_t size, const Lanes *pivot, Ints counts[2]) {
    Floats limit[2] = {pivot->half[0], pivot->half[1]};
    Ints sum[2] = {{0}, {0}};
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < size; i++) {
        EACH_HALF sum[h] = tally(sum[h], below(logits[i].half[h], limit[h]));
    }
    EACH_HALF counts[h] = sum[h];
}

/* Also finds the nearest logit under the pivot, and the nearest that is not under it. */
INLINE void count_and_snap(const Lanes *logits, int64_t size, const Lanes *pivot, Ints counts[2],
                           Lanes *under, Lanes *over) {
    Floats limit[2] = {pivot->half[0], pivot->half[1]};
    Floats lower[2] = {splat(-INFINITY), splat(-INFINITY)}, upper[2] = {splat(INFINITY), splat(INFINITY)};
    Ints sum[2] = {{0}, {0}};
    for (int64_t i = 0; i < size; i++) EACH_HALF {
        Floats logit = logits[i].half[h];
        Mask is_under = below(logit, limit[h]);
        sum[h] = tally(sum[h], is_under);
        lower[h] = larger(choose(is_under, logit, splat(-INFINITY)), lower[h]);
        upper[h] = smaller(choose(is_under, splat(INFINITY), logit), upper[h]);
    }
    EACH_HALF counts[h] = sum[h], under->half[h] = lower[h], over->half[h] = upper[h];
}

/* Log-odds of a count are close to linear in the pivot for bell-shaped logits. A float's bits are a
 * good enough logarithm. */
INLINE Ints log_odds(Floats count, float size) { return (Ints)(count + 0.5f) - (Ints)(size + 0.5f - count); }

INLINE Floats count_error(Ints count, int32_t cut, float size) {
    Ints error = log_odds(__builtin_convertvector(count, Floats), size) - log_odds(splat(cut + 0.5f), size);
    return __builtin_convertvector(error, Floats);
}

/* Maps floats to integers of the same order, and back. */
INLINE Ints ordered(Ints bits) { return bits ^ ((bits >> 31) & INT32_MAX); }

INLINE Ints choose_int(Mask mask, Ints yes, Ints no) { return (Ints)choose(mask, (Floats)yes, (Floats)no); }

INLINE Mask is_open(const Bracket *b, int32_t cut) {
    return both(fewer(b->under_low, splat_int(cut)), below(b->low, b->high));
}

/* With just one logit too many under `high`, that one is the answer, and a snap at `high` finds it. */
INLINE Mask is_wide(const Bracket *b, int32_t cut) { return fewer(splat_int(cut + 1), b->under_high); }

INLINE Floats next_pivot(const Bracket *b, int32_t cut, int pass) {
    Floats pivot = fused(b->low_error / (b->low_error - b->high_error), b->high - b->low, b->low);
    if (pass >= INTERPOLATED_PASSES) {
        Ints low = ordered((Ints)b->low), high = ordered((Ints)b->high);
        pivot = (Floats)ordered((low | high) - ((low ^ high) >> 1));
    }
    return choose(both(is_wide(b, cut), below(b->low, pivot)), smaller(pivot, b->high), b->high);
}

/* Regula falsi, with the Illinois rule: an end that stays put twice running counts for half. */
INLINE void narrow(Bracket *b, int32_t cut, float size, Ints count, Floats under, Floats over) {
    Mask open = is_open(b, cut);
    Mask rises = both(open, fewer(count, splat_int(cut + 1)));
    Mask falls = both(open, fewer(splat_int(cut), count));
    Floats error = count_error(count, cut, size);
    Floats damping = choose(below(splat(0), error * b->last_error), splat(0.5f), splat(1));
    b->low = choose(rises, over, b->low);
    b->high = choose(falls, under, b->high);
    b->under_low = choose_int(rises, count, b->under_low);
    b->under_high = choose_int(falls, count, b->under_high);
    b->low_error = choose(rises, error, b->low_error * damping);
    b->high_error = choose(falls, error, b->high_error * damping);
    b->last_error = error;
}

/* The truncation's threshold or `floor`, whichever drops more. */
static Lanes find_threshold(const Lanes *logits, int64_t size, int32_t cut, const Lanes *lowest,
                            const Lanes *peak, const Lanes *floor) {
    Bracket brackets[2];
    Ints counts[2] = {{0}, {0}};
    if (any(below(lowest->half[0], floor->half[0])) || any(below(lowest->half[1], floor->half[1])))
        count_below(logits, size, floor, counts);
    if (cut < NETWORK) {
        Lanes threshold = *floor;
        for (int h = 0; h < 2; h++)
            if (any(fewer(counts[h], splat_int(cut))))
                threshold.half[h] = larger(nth_smallest(logits, h, size, cut), floor->half[h]);
        return threshold;
    }
    EACH_HALF brackets[h] = (Bracket){
        .low = larger(lowest->half[h], floor->half[h]),
        .high = peak->half[h],
        .under_low = counts[h],
        .under_high = splat_int(size),
        .low_error = count_error(counts[h], cut, size),
        .high_error = count_error(splat_int(size), cut, size),
    };
    for (int pass = 0; any(is_open(brackets, cut)) || any(is_open(brackets + 1, cut)); pass++) {
        Lanes pivot, under, over;
        bool wide = false;
        EACH_HALF {
            pivot.half[h] = next_pivot(brackets + h, cut, pass);
            wide |= any(both(is_open(brackets + h, cut), is_wide(brackets + h, cut)));
        }
        if (wide && pass < COUNTING_PASSES) {
            count_below(logits, size, &pivot, counts);
            EACH_HALF narrow(brackets + h, cut, size, counts[h], pivot.half[h], pivot.half[h]);
        } else {
            count_and_snap(logits, size, &pivot, counts, &under, &over);
            EACH_HALF {
                Bracket *b = brackets + h;
                Mask past = both(is_open(b, cut), fewer(splat_int(cut), counts[h]));
                Mask found = both(past, fewer(counts[h], splat_int(cut + 2))); /* past by just one */
                narrow(b, cut, size, counts[h], under.half[h], over.half[h]);
                b->low = choose(found, b->high, b->low);
            }
        }
    }
    return (Lanes){{brackets[0].low, brackets[1].low}};
}
