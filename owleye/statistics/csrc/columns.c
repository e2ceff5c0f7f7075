#include <float.h>

#include "../../arrays/csrc/loops.h"

/* A key holds an entry's distance from the median, then its side, then its place. Positive floats sort like
 * their bits, so sorted keys rise in distance, and equal values lie together. */
#define VALUE(key) ((key) >> 32)
#define SIDE(key) (VALUE(key) & 1)

/* Keys for the entries that are not 0. `filled` gets the start of each column among them. */
void pack_entries(int64_t columns, const int32_t *starts, const double *centred, int32_t *filled,
                  uint64_t *keys) {
    int32_t count = 0;
    for (int64_t column = 0; column < columns; column++) {
        filled[column] = count;
        EACH_ENTRY(e, starts, column) {
            float distance = (float)MIN(fabs(centred[e]), FLT_MAX);
            uint32_t bits;
            memcpy(&bits, &distance, sizeof bits);
            keys[count] = (uint64_t)bits << 33 | (uint64_t)(centred[e] < 0) << 32 | e;
            count += centred[e] != 0;
        }
    }
    filled[columns] = count;
}

/* From each column's sorted keys: the rarity at each entry's place, and the distances in order.
 * `logs[k - 1]` is log(nodes / k). */
void rank_entries(int64_t columns, const int32_t *filled, const uint64_t *keys, const float *logs,
                  float *rarity, double *rising) {
    for (int64_t column = 0; column < columns; column++) {
        int64_t further[2] = {0, 0};
        for (int64_t end = filled[column + 1], first; end > filled[column]; end = first) {
            for (first = end - 1; first > filled[column] && VALUE(keys[first - 1]) == VALUE(keys[first]);)
                first--;
            int64_t side = SIDE(keys[first]);
            uint32_t bits = keys[first] >> 33;
            float distance, own = logs[2 * further[side] + end - first - 1] * (1 - 2 * side);
            memcpy(&distance, &bits, sizeof bits);
            FETCH(rarity + (uint32_t)keys[MAX(first - 2 * AHEAD, 0)]);
            for (int64_t e = first; e < end; e++) rarity[(uint32_t)keys[e]] = own, rising[e] = distance;
            further[side] += end - first;
        }
    }
}
