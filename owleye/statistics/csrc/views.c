#include "halves.h"

#define MISSING INT32_MAX
#define MAX_STEPS (1 << 24) /* far beyond the logarithm of any number */
#define BLOCK 32
#define TILE 64 /* nodes that are transposed at a time */

/* Each value as a whole number of steps, and the lowest and the highest of those. */
#define STEP(name, Value, round)                                                              \
    VECTORISED void name(int64_t count, const Value *values, double per_unit, int32_t *steps, \
                         int32_t *extremes) {                                                 \
        int32_t lowest = MISSING, highest = -MISSING;                                         \
        for (int64_t at = 0; at < count; at++) {                                              \
            Value step = round(values[at] * (Value)per_unit);                                 \
            steps[at] = (int32_t)(step > -MAX_STEPS && step < MAX_STEPS ? step : MAX_STEPS);  \
        }                                                                                     \
        for (int64_t at = 0; at < count; at++) {                                              \
            int32_t missing = -(steps[at] == MAX_STEPS),                                      \
                    high = (steps[at] & ~missing) | (-MISSING & missing);                     \
            steps[at] = (steps[at] & ~missing) | (MISSING & missing);                         \
            lowest = MIN(lowest, steps[at]), highest = MAX(highest, high);                    \
        }                                                                                     \
        extremes[0] = lowest, extremes[1] = highest;                                          \
    }
STEP(step_floats, float, rintf)
STEP(step_doubles, double, rint)

/* Missing values come after the `levels`. */
#define LEVEL(step) MIN((step) - lowest, levels)

void count_steps(int64_t count, const int32_t *steps, int64_t lowest, int64_t levels, int32_t *counts) {
    for (int64_t at = 0; at < count; at++) counts[LEVEL(steps[at])]++;
}

void look_up_steps(int64_t count, const int32_t *steps, int64_t lowest, int64_t levels,
                   const Half (*table)[2], Half *restrict views) {
    for (int64_t at = 0; at < count; at++)
        views[at] = table[LEVEL(steps[at])][0], views[count + at] = table[LEVEL(steps[at])][1];
}

/* One view of some nodes, from [statistics, 2 views, nodes] into rows. */
INLINE void transpose(const Half *views, int64_t stride, int64_t count, int64_t nodes,
                      Half tile[TILE][BLOCK]) {
    for (int64_t column = 0; column < count; column++) {
        const Half *own = views + column * stride;
        FETCH(own + 2 * TILE), FETCH(own + 2 * TILE + TILE / 2);
        for (int64_t at = 0; at < nodes; at++) tile[at][column] = own[at];
    }
}

VECTORISED void gather_ranks(Span part, int64_t nodes, int64_t count, const Half *views, float *ranks) {
    Half tile[TILE][BLOCK] = {0};
    for (int64_t first = part.first; first < part.end; first += TILE) {
        int64_t some = MIN(TILE, part.end - first);
        transpose(views + first, 2 * nodes, count, some, tile);
        for (int64_t at = 0; at < some; at++)
            for (int column = 0; column < BLOCK; column++)
                ranks[(first + at) * BLOCK + column] = widened(tile[at][column]);
    }
}

/* The three views of `count` statistics, from `offset` on in rows of `width`. `sums` are over the neighbours.
 */
VECTORISED void write_views(Span part, int64_t nodes, int64_t count, const Half *views, const float *sums,
                            const int32_t *starts, const int32_t *places, int64_t offset, int64_t width,
                            Half *rows) {
    Half tiles[3][TILE][BLOCK];
    for (int64_t first = part.first; first < part.end; first += TILE) {
        int64_t some = MIN(TILE, part.end - first);
        for (int64_t at = 0; at < some; at++) {
            float degree = (float)MAX(starts[first + at + 1] - starts[first + at], 1);
            for (int column = 0; column < BLOCK; column++)
                tiles[2][at][column] = narrowed(sums[(first + at) * BLOCK + column] / degree);
        }
        transpose(views + first, 2 * nodes, count, some, tiles[0]);
        transpose(views + nodes + first, 2 * nodes, count, some, tiles[1]);
        for (int64_t at = 0; at < some; at++)
            for (int64_t view = 0; view < 3; view++) {
                const Half *coming =
                    rows + (MAX(places[MIN(first + at + 8, part.end - 1)], 0) * (int64_t)3 + view) * width +
                    offset;
                FETCH(coming), FETCH(coming + count - 1);
                if (places[first + at] >= 0)
                    memcpy(rows + (places[first + at] * (int64_t)3 + view) * width + offset, tiles[view][at],
                           count * sizeof *rows);
            }
    }
}
