#include "../../arrays/csrc/loops.h"

/* Node u's events are starts[u] to starts[u + 1], in time order. `other` is the node at each one's far end.
 */
typedef struct {
    int64_t nodes;
    const int32_t *starts, *other;
    const double *time, *level;
} Lists;

/* Results are [statistics, nodes]. What is not written stays NaN. */
#define RESULT(row) out[(row) * lists.nodes + u]

INLINE void clear_results(double *out, int64_t rows, int64_t nodes, Span span) {
    for (int64_t row = 0; row < rows; row++)
        EACH(u, span) out[row * nodes + u] = NAN;
}

/* The end of the run from `end` on, up to `stop`, whose positions are at most `window` above that of entry e.
 */
INLINE int64_t window_end(const double *positions, int64_t e, int64_t end, int64_t stop, double window) {
    end = MAX(end, e + 1);
    while (end < stop && positions[end] - positions[e] <= window) end++;
    return end;
}

/* Of one node's levels. `alike` is the most that lie within a tolerance of each other. */
typedef struct {
    double least, median, second_largest, largest, alike;
} OrderStatistics;
