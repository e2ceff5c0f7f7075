#include "events.h"

#define INSTANT 1e-5  /* of the log's duration; added to gaps, which may be 0, before their logarithm */
#define MAX_EXCESS 10 /* of a level over the median */

enum { LIFETIME, SHORTEST_GAP, TYPICAL_GAP, BURST_EXCESS };

void summarise_times(Span nodes, Lists lists, double window, double *out) {
    clear_results(out, BURST_EXCESS + 1, lists.nodes, nodes);
    EACH(u, nodes) {
        int64_t first = lists.starts[u], stop = lists.starts[u + 1], count = stop - first, burst = 1;
        if (!count) continue;
        double lifetime = lists.time[stop - 1] - lists.time[first], shortest = INFINITY, gaps = 0;
        for (int64_t e = first + 1; e < stop; e++) {
            double gap = lists.time[e] - lists.time[e - 1] + INSTANT;
            shortest = MIN(shortest, gap), gaps += log(gap);
            /* A larger burst ends here only if it reaches one further back than the largest so far. */
            burst += lists.time[e] - lists.time[e - burst] <= window;
        }
        RESULT(LIFETIME) = log(lifetime + window);
        RESULT(BURST_EXCESS) = log(burst / (1 + (count - burst) * window / (lifetime + window)));
        if (count > 1) RESULT(SHORTEST_GAP) = log(shortest), RESULT(TYPICAL_GAP) = gaps / (count - 1);
    }
}

/* Squares let a few large values outweigh many that are a little above the median. */
INLINE double squared_excess(double level, double median) {
    double excess = MIN(MAX(level - median, 0), MAX_EXCESS);
    return excess * excess;
}

INLINE double surge_share(Lists lists, int64_t first, int64_t stop, double median, double window) {
    double total = 0, passed = 0, surge = 0;
    for (int64_t e = first, oldest = first; e < stop; e++) {
        total += squared_excess(lists.level[e], median);
        for (; lists.time[e] - lists.time[oldest] > window; oldest++)
            passed += squared_excess(lists.level[oldest], median);
        surge = MAX(surge, total - passed);
    }
    return surge / (total + 1);
}

enum { SURGE_SHARE, SHIFT, LIKE_BURST, LIKE_BURST_LEVEL };

/* Of a burst, only `most_compared` events are compared with its first. */
VECTORISED void summarise_trends(Span nodes, Lists lists, const OrderStatistics *order, double burst_window,
                                 double flow_window, double similar, int64_t most_compared, double *out) {
    clear_results(out, LIKE_BURST_LEVEL + 1, lists.nodes, nodes);
    EACH(u, nodes) {
        int64_t first = lists.starts[u], stop = lists.starts[u + 1], count = stop - first, most = 0;
        if (!count) continue;
        double mean = 0, reached = 0, passed = 0, shift = -INFINITY, highest = 0;
        for (int64_t e = first; e < stop; e++) mean += lists.level[e];
        mean /= count;
        for (int64_t e = first, end = first; e < stop; e++) {
            for (int64_t to = window_end(lists.time, e, end, stop, burst_window); end < to; end++)
                reached += lists.level[end] - mean;
            /* A two-sample statistic, which holds even if a burst outnumbers the rest and so sets the median.
             */
            double inside = end - e, own = (reached - passed) / sqrt(inside * (1 - inside / count));
            if (inside < count) shift = MAX(shift, own);
            passed += lists.level[e] - mean;

            int64_t alike = 0, compared = MIN(end - e, most_compared);
            if (compared < most) continue;
            for (int64_t next = e; next < e + compared; next++)
                alike += fabs(lists.level[next] - lists.level[e]) <= similar;
            if (alike > most || (alike == most && lists.level[e] > highest))
                most = alike, highest = lists.level[e];
        }
        RESULT(SURGE_SHARE) = surge_share(lists, first, stop, order[u].median, flow_window);
        RESULT(LIKE_BURST) = log(most);
        if (shift > -INFINITY) RESULT(SHIFT) = shift;
        if (most > 1) RESULT(LIKE_BURST_LEVEL) = highest;
    }
}
