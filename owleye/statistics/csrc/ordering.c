#include "../../arrays/csrc/loops.h"

#define LANES 16 /* searches that run side by side, since each step of one waits for the last */

typedef struct {
    uint64_t coarse, fine;
} Hashes;

/* As in sampling.py. */
INLINE uint64_t scramble(uint64_t value) {
    value += 0x9E3779B97F4A7C15;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
    value = (value ^ value >> 27) * 0x94D049BB133111EB;
    return value ^ value >> 31;
}

/* Add the hashes for the number of knots that each value has reached. NaN reaches all, and `knots` is a power
 * of 2. */
void add_quantile_hashes(int64_t count, const double *values, int64_t knots, const double *at,
                         const Hashes *of_knots, Hashes *hashes) {
    for (int64_t first = 0; first < count; first += LANES) {
        int64_t reached[LANES] = {0}, lanes = MIN(LANES, count - first);
        for (int64_t step = knots / 2; step; step /= 2)
            for (int64_t lane = 0; lane < lanes; lane++)
                reached[lane] += step * !(values[first + lane] < at[reached[lane] + step - 1]);
        for (int64_t lane = 0; lane < lanes; lane++) {
            Hashes own = of_knots[reached[lane] + !(values[first + lane] < at[reached[lane]])];
            hashes[first + lane].coarse += own.coarse, hashes[first + lane].fine += own.fine;
        }
    }
}

void add_to_ends(int64_t count, const int32_t *sources, const int32_t *targets, const Hashes *hashes,
                 Hashes *sums) {
    for (int64_t e = 0; e < count; e++) {
        FETCH(sums + sources[MIN(e + AHEAD, count - 1)]), FETCH(sums + targets[MIN(e + AHEAD, count - 1)]);
        sums[sources[e]].coarse += scramble(hashes[e].coarse),
            sums[sources[e]].fine += scramble(hashes[e].fine);
        sums[targets[e]].coarse += scramble(~hashes[e].coarse),
            sums[targets[e]].fine += scramble(~hashes[e].fine);
    }
}
