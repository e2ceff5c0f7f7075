#include "events.h"

/* Over all windows: the most counterparts, and the most events with one of them. `seen` is 0 before and after. */
void count_counterparts(Span nodes, Lists lists, double window, int32_t *seen, double *out) {
    int64_t last = lists.starts[nodes.end] - 1;
    EACH(u, nodes) {
        int64_t first = lists.starts[u], distinct = 0, counterparts = 0, repeats = 0;
        EACH_ENTRY(e, lists.starts, u) {
            FETCH(seen + lists.other[MIN(e + AHEAD, last)]);
            for (; lists.time[e] - lists.time[first] > window; first++) distinct -= !--seen[lists.other[first]];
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

enum { TOTAL, LEVEL, SPREAD, LARGEST, PEAK, SECOND_PEAK, DIP, RELATIVE_LEVEL, RELATIVE_PEAK, RELATIVE_DIP, LIKE_VALUES };

/* `rising` holds each list's levels in order, and `far` the totals of each counterpart's own list. */
void summarise_amounts(Span nodes, Lists lists, const double *rising, const Totals *far, double same, double *out) {
    int64_t last = lists.starts[nodes.end] - 1;
    clear_results(out, LIKE_VALUES + 1, lists.nodes, nodes);
    EACH(u, nodes) {
        int64_t first = lists.starts[u], stop = lists.starts[u + 1], count = stop - first;
        if (!count) continue;
        double total = 0, mean = 0, squares = 0, excesses = 0, highest = -INFINITY, lowest = INFINITY;
        int64_t compared = 0, alike = 0;
        EACH_ENTRY(e, lists.starts, u) {
            FETCH(far + lists.other[MIN(e + 2 * AHEAD, last)]);
            total += lists.amount[e], mean += lists.level[e];
            Totals theirs = far[lists.other[e]];
            if (theirs.events < 2) continue;
            /* Against the mean of the counterpart's other events. */
            double excess = lists.level[e] - (theirs.levels - lists.level[e]) / (theirs.events - 1);
            compared++, excesses += excess, highest = MAX(highest, excess), lowest = MIN(lowest, excess);
        }
        mean /= count;
        for (int64_t e = first; e < stop; e++) {
            squares += (lists.level[e] - mean) * (lists.level[e] - mean);
            /* A longer run of like values ends here only if it reaches one further back than the longest so far. */
            alike += rising[e] - rising[e - alike] <= same;
        }
        double median = median_of(rising, first, count);
        RESULT(TOTAL) = total, RESULT(LEVEL) = mean, RESULT(LARGEST) = rising[stop - 1], RESULT(LIKE_VALUES) = log(alike);
        if (count > 1)
            RESULT(SPREAD) = sqrt(squares / count), RESULT(PEAK) = rising[stop - 1] - median, RESULT(DIP) = median - rising[first];
        if (count > 3) RESULT(SECOND_PEAK) = rising[stop - 2] - median;
        if (compared)
            RESULT(RELATIVE_LEVEL) = excesses / compared, RESULT(RELATIVE_PEAK) = highest, RESULT(RELATIVE_DIP) = -lowest;
    }
}
