#include "events.h"

/* The share of a node's counterparts that go both ways. `marks` is 0 before and after. */
void count_mutual(Span nodes, Lists sent, Lists lists, uint8_t *marks, double *out) {
    EACH(u, nodes) {
        int64_t counterparts = 0, mutual = 0;
        EACH_ENTRY(e, sent.starts, u) counterparts += !marks[sent.other[e]], marks[sent.other[e]] = 1;
        EACH_ENTRY(e, lists.starts, u) {
            uint8_t *mark = marks + lists.other[e];
            counterparts += !*mark, mutual += *mark == 1, *mark = 2;
        }
        EACH_ENTRY(e, sent.starts, u) marks[sent.other[e]] = 0;
        EACH_ENTRY(e, lists.starts, u) marks[lists.other[e]] = 0;
        RESULT(0) = counterparts ? (double)mutual / counterparts : NAN;
    }
}

enum { CAME, WENT, PASSED };

/* What came, what went, and what left within the window of its arrival, oldest first. Signs are ignored.
 * The amounts are those of these nodes alone. */
void match_amounts(Span nodes, Lists sent, Lists lists, const double *outgoing, const double *incoming,
                   double window, double *out) {
    int64_t went_from = sent.starts[nodes.first], came_from = lists.starts[nodes.first];
    EACH(u, nodes) {
        int64_t oldest = lists.starts[u], stop = lists.starts[u + 1];
        double came = 0, went = 0, passed = 0, left = oldest < stop ? fabs(incoming[oldest - came_from]) : 0;
        EACH_ENTRY(e, lists.starts, u) came += fabs(incoming[e - came_from]);
        EACH_ENTRY(e, sent.starts, u) {
            double wanted = fabs(outgoing[e - went_from]);
            went += wanted;
            while (wanted > 0 && oldest < stop && lists.time[oldest] <= sent.time[e]) {
                if (sent.time[e] - lists.time[oldest] > window) left = 0;
                double taken = MIN(wanted, left);
                passed += taken, wanted -= taken, left -= taken;
                if (left <= 0 && ++oldest < stop) left = fabs(incoming[oldest - came_from]);
            }
        }
        RESULT(CAME) = lists.starts[u] < stop ? came : NAN;
        RESULT(WENT) = sent.starts[u] < sent.starts[u + 1] ? went : NAN;
        RESULT(PASSED) = passed;
    }
}
