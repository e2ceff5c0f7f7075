/* A stable sort of many lists, most of them short. It hardly branches, since no branch on a key is
 * predictable. */
#include "loops.h"

#define LANES 8
#define BLOCK 32 /* entries that are ranked by comparing each with all */

enum { INT32, UINT64, FLOAT64 };

typedef struct {
    const char *values;
    uint64_t type;
} Key;

typedef struct {
    int64_t key, entry;
} Item;

INLINE const void *address(Key key, int64_t entry) {
    return key.values + entry * (key.type == INT32 ? 4 : 8);
}

/* An integer that sorts as the entry's key does. */
INLINE int64_t sortable(Key key, int64_t entry) {
    if (key.type == INT32) return *(const int32_t *)address(key, entry);
    if (key.type == UINT64) return *(const int64_t *)address(key, entry) ^ INT64_MIN;
    double value = *(const double *)address(key, entry) + 0.0; /* which makes -0 into 0 */
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? INT64_MAX : bits < 0 ? bits ^ INT64_MAX : bits;
}

INLINE void rank_block(const Item *items, int64_t count, Item *out) {
    int64_t keys[BLOCK] = {0};
    for (int64_t at = 0; at < count; at++) keys[at] = items[at].key;
    for (int64_t first = 0; first < count; first += LANES) {
        int64_t ranks[LANES] = {0};
        for (int64_t other = 0; other < count; other++)
#pragma omp simd
            for (int64_t lane = 0; lane < LANES; lane++)
                ranks[lane] += (keys[other] < keys[first + lane]) |
                               ((keys[other] == keys[first + lane]) & (other < first + lane));
        for (int64_t at = first; at < MIN(first + LANES, count); at++) out[ranks[at - first]] = items[at];
    }
}

INLINE void merge(const Item *left, const Item *middle, const Item *end, Item *out) {
    const Item *right = middle;
    if (right < end && right->key < middle[-1].key)
        while (left < middle && right < end) {
            int64_t later = right->key < left->key;
            *out++ = left[(right - left) & -later];
            right += later, left += !later;
        }
    memcpy(out, left, (middle - left) * sizeof *out);
    memcpy(out + (middle - left), right, (end - right) * sizeof *out);
}

/* `scratch` has room for twice `count` items. Entries up to `fetched` may be asked for ahead. */
VECTORISED static void sort_run(int32_t *order, int64_t count, int64_t fetched, const Key *keys, int64_t left,
                                Item *scratch) {
    Item *items = scratch, *sorted = scratch + count;
    for (int64_t at = 0; at < count; at++) {
        FETCH(address(*keys, order[MIN(at + 2 * AHEAD, fetched - 1)]));
        items[at] = (Item){sortable(*keys, order[at]), order[at]};
    }
    for (int64_t first = 0; first < count; first += BLOCK)
        rank_block(items + first, MIN(BLOCK, count - first), sorted + first);
    for (int64_t size = BLOCK; size < count; size *= 2) {
        Item *from = sorted;
        sorted = items, items = from;
        for (int64_t first = 0; first < count; first += 2 * size)
            merge(from + first, from + MIN(first + size, count), from + MIN(first + 2 * size, count),
                  sorted + first);
    }
    int tied = 0;
    for (int64_t at = 0; at < count; at++)
        order[at] = (int32_t)sorted[at].entry, tied |= at && sorted[at].key == sorted[at - 1].key;
    if (!tied || left == 1) return;
    /* The scratch is used again, so ties are found from the key itself. */
    for (int64_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && sortable(*keys, order[end]) == sortable(*keys, order[first])) end++;
        if (end - first > 1)
            sort_run(order + first, end - first, fetched - first, keys + 1, left - 1, scratch);
    }
}

void sort_lists(Span lists, const int32_t *starts, int64_t count, const Key *keys, int32_t *order,
                Item *scratch) {
    EACH(list, lists) {
        int64_t first = starts[list], length = starts[list + 1] - first;
        if (length > 1) sort_run(order + first, length, starts[lists.end] - first, keys, count, scratch);
    }
}

/* The distinct keys in rising order, each key's place among them, and as the result how many they are.
 * `bits` is 0 and has one for every possible key. `before` gets the count of those set in earlier words. */
VECTORISED int64_t number_keys(int64_t count, const int32_t *keys, int64_t words, uint64_t *bits,
                               int32_t *before, int32_t *found, int32_t *places) {
    int32_t total = 0;
    for (int64_t at = 0; at < count; at++) bits[keys[at] >> 6] |= (uint64_t)1 << (keys[at] & 63);
    for (int64_t word = 0; word < words; word++) {
        before[word] = total;
        for (uint64_t left = bits[word]; left; left &= left - 1)
            found[total++] = (int32_t)(word << 6 | __builtin_ctzll(left));
    }
    for (int64_t at = 0; at < count; at++) {
        uint64_t lower = bits[keys[at] >> 6] & (((uint64_t)1 << (keys[at] & 63)) - 1);
        places[at] = before[keys[at] >> 6] + __builtin_popcountll(lower);
    }
    return total;
}
