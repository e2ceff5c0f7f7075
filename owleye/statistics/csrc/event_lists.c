#include "events.h"

/* Empty lists are skipped. */
void summarise_order(int64_t lists, const int32_t *starts, const double *rising, double same,
                     OrderStatistics *out) {
    for (int64_t list = 0; list < lists; list++) {
        const double *own = rising + starts[list];
        int64_t count = starts[list + 1] - starts[list], alike = 1;
        if (!count) continue;
        /* A longer run of like values ends here only if it reaches one further back than the longest so far.
         */
        for (int64_t at = 1; at < count; at++) alike += own[at] - own[at - alike] <= same;
        double median = (own[(count - 1) / 2] + own[count / 2]) / 2;
        out[list] = (OrderStatistics){own[0], median, own[MAX(count - 2, 0)], own[count - 1], alike};
    }
}
