#include "events.h"

/* Over all windows: the most counterparts, and the most events with one of them. `seen` is 0 before and
 * after. */
void count_counterparts(Span nodes, Lists lists, double window, int32_t *seen, double *out) {
    int64_t last = lists.starts[nodes.end] - 1;
    EACH(u, nodes) {
        int64_t first = lists.starts[u], distinct = 0, counterparts = 0, repeats = 0;
        EACH_ENTRY(e, lists.starts, u) {
            FETCH(seen + lists.other[MIN(e + AHEAD, last)]);
            for (; lists.time[e] - lists.time[first] > window; first++)
                distinct -= !--seen[lists.other[first]];
            distinct += !seen[lists.other[e]]++;
            counterparts = MAX(counterparts, distinct), repeats = MAX(repeats, seen[lists.other[e]]);
        }
        for (; first < lists.starts[u + 1]; first++) seen[lists.other[first]] = 0;
        RESULT(0) = counterparts ? counterparts : NAN, RESULT(1) = counterparts ? repeats : NAN;
    }
}

typedef struct {
    double levels, events;
} Totals;

enum {
    TOTAL,
    LEVEL,
    SPREAD,
    LARGEST,
    PEAK,
    SECOND_PEAK,
    DIP,
    RELATIVE_LEVEL,
    RELATIVE_PEAK,
    RELATIVE_DIP,
    LIKE_VALUES
};

/* `amounts` are those of these nodes alone, and `far` holds the totals of each counterpart's own list. */
void summarise_amounts(Span nodes, Lists lists, const double *amounts, const OrderStatistics *order,
                       const Totals *far, double *out) {
    int64_t last = lists.starts[nodes.end] - 1;
    clear_results(out, LIKE_VALUES + 1, lists.nodes, nodes);
    EACH(u, nodes) {
        int64_t first = lists.starts[u], stop = lists.starts[u + 1], count = stop - first;
        if (!count) continue;
        double total = 0, mean = 0, squares = 0, excesses = 0, highest = -INFINITY, lowest = INFINITY;
        int64_t compared = 0;
        EACH_ENTRY(e, lists.starts, u) {
            FETCH(far + lists.other[MIN(e + 2 * AHEAD, last)]);
            total += amounts[e - lists.starts[nodes.first]], mean += lists.level[e];
            Totals theirs = far[lists.other[e]];
            if (theirs.events < 2) continue;
            /* Against the mean of the counterpart's other events. */
            double excess = lists.level[e] - (theirs.levels - lists.level[e]) / (theirs.events - 1);
            compared++, excesses += excess, highest = MAX(highest, excess), lowest = MIN(lowest, excess);
        }
        mean /= count;
        for (int64_t e = first; e < stop; e++) squares += (lists.level[e] - mean) * (lists.level[e] - mean);
        OrderStatistics own = order[u];
        RESULT(TOTAL) = total, RESULT(LEVEL) = mean, RESULT(LARGEST) = own.largest,
        RESULT(LIKE_VALUES) = log(own.alike);
        if (count > 1)
            RESULT(SPREAD) = sqrt(squares / count), RESULT(PEAK) = own.largest - own.median,
            RESULT(DIP) = own.median - own.least;
        if (count > 3) RESULT(SECOND_PEAK) = own.second_largest - own.median;
        if (compared)
            RESULT(RELATIVE_LEVEL) = excesses / compared, RESULT(RELATIVE_PEAK) = highest,
            RESULT(RELATIVE_DIP) = -lowest;
    }
}
