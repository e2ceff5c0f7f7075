#include "loops.h"

/* Returns how many owners are out of range. */
int64_t count_owners(Span entries, const int32_t *owners, int64_t count, int32_t *counts) {
    int64_t strays = 0;
    EACH(e, entries) {
        if (owners[e] >= 0 && owners[e] < count)
            counts[owners[e]]++;
        else
            strays++;
    }
    return strays;
}

/* Turns each part's counts into the place of its first entry in each list. */
void first_places(int64_t parts, int64_t count, int32_t *places, int32_t *starts) {
    int32_t next = 0;
    for (int64_t list = 0; list < count; list++) {
        starts[list] = next;
        for (int64_t part = 0; part < parts; part++) {
            int32_t own = places[part * count + list];
            places[part * count + list] = next, next += own;
        }
    }
    starts[count] = next;
}

void place_entries(Span entries, const int32_t *owners, int32_t *places, int32_t *order) {
    EACH(e, entries) {
        if (e + 2 * AHEAD < entries.end)
            FETCH(places + owners[e + 2 * AHEAD]), FETCH(order + places[owners[e + AHEAD]]);
        order[places[owners[e]]++] = (int32_t)e;
    }
}

void name_owners(Span lists, const int32_t *starts, int32_t *owners) {
    EACH(list, lists)
        EACH_ENTRY(e, starts, list) owners[e] = (int32_t)list;
}

void copy_slices(Span lists, const int32_t *starts, const int32_t *first, const int32_t *entries,
                 int32_t *out) {
    EACH(list, lists) {
        FETCH(entries + first[MIN(list + AHEAD, lists.end - 1)]);
        memcpy(out + starts[list], entries + first[list], (starts[list + 1] - starts[list]) * sizeof *out);
    }
}

/* With a `count` of indices, entry e has the value at `at[e]`. With none, it has its own. */
#define SOURCE(e, width) (count ? FETCH(of + (int64_t)at[MIN(e + 2 * AHEAD, count - 1)] * width), at[e] : e)

#define LANES 4 /* columns that are added up together */

#define SUM_COLUMNS(Total, lanes)                                                                  \
    for (; column + lanes <= width; column += lanes) {                                             \
        Total totals[lanes] = {0};                                                                 \
        EACH_ENTRY(e, starts, list) {                                                              \
            int64_t first = SOURCE(e, width) * width + column;                                     \
            for (int lane = 0; lane < lanes; lane++) totals[lane] += of[first + lane];             \
        }                                                                                          \
        for (int lane = 0; lane < lanes; lane++) out[list * width + column + lane] = totals[lane]; \
    }

#define SUM(name, Value, Total)                                                                   \
    void name(Span lists, const int32_t *starts, int64_t count, const int32_t *at, int64_t width, \
              const Value *of, Value *out) {                                                      \
        EACH(list, lists) {                                                                       \
            int64_t column = 0;                                                                   \
            SUM_COLUMNS(Total, LANES)                                                             \
            SUM_COLUMNS(Total, 1)                                                                 \
        }                                                                                         \
    }
SUM(sum_floats, float, double)
SUM(sum_doubles, double, double)
SUM(sum_words, uint32_t, uint32_t)

#define LARGEST(name, Value)                                                                        \
    void name(Span lists, const int32_t *starts, int64_t count, const int32_t *at, const Value *of, \
              Value *out) {                                                                         \
        EACH(list, lists) {                                                                         \
            Value top = -INFINITY;                                                                  \
            EACH_ENTRY(e, starts, list) {                                                           \
                Value value = of[SOURCE(e, 1)];                                                     \
                top = MAX(value, top);                                                              \
            }                                                                                       \
            out[list] = starts[list] < starts[list + 1] ? top : NAN;                                \
        }                                                                                           \
    }
LARGEST(largest_floats, float)
LARGEST(largest_doubles, double)
