#include "events.h"

/* A sent event, at its target: the run of that node's received events which are near it, and the log of how
 * many more lie within a window than the target's pace at other times would give. */
typedef struct {
    int32_t first, end;
    double crowding;
} Meeting;

/* `places` gives each received event's place among the sent ones. A run has up to `candidates` on each side.
 */
void find_meetings(Span nodes, Lists received, const int32_t *places, double window, int64_t candidates,
                   Meeting *meetings) {
    int64_t last = received.starts[nodes.end] - 1;
    EACH(u, nodes) {
        int64_t first = received.starts[u], end = first, stop = received.starts[u + 1], count = stop - first;
        if (!count) continue;
        double pace = 2 * window / (received.time[stop - 1] - received.time[first] + 2 * window),
               crowding = 0;
        int64_t near = 0;
        EACH_ENTRY(e, received.starts, u) {
            FETCH(meetings + places[MIN(e + 2 * AHEAD, last)]);
            while (received.time[e] - received.time[first] > window) first++;
            end = window_end(received.time, e, end, stop, window);
            if (near != end - first) near = end - first, crowding = log(near / (1 + (count - near) * pace));
            meetings[places[e]] = (Meeting){(int32_t)MAX(first, e - candidates),
                                            (int32_t)MIN(end, e + candidates + 1), crowding};
        }
    }
}

typedef struct {
    int32_t shared, latest;
} Partner;

enum { LOCKSTEP, LOCKSTEP_SHARE, LOCKSTEP_PARTNERS, CROWDING, PEAK_CROWDING };

/* The most targets at which a node met one other node, and how many it met at two or more. `by_target` orders
 * each node's events. `partners` is 0 before and after, and `met` has room for one more than every node. */
void summarise_meetings(Span nodes, Lists lists, const int32_t *by_target, const int32_t *senders,
                        const Meeting *meetings, Partner *partners, int32_t *met, double *out) {
    int64_t last = lists.starts[nodes.end] - 1;
    clear_results(out, PEAK_CROWDING + 1, lists.nodes, nodes);
    EACH(u, nodes) {
        int64_t count = 0, most = 0, close = 0, events = lists.starts[u + 1] - lists.starts[u];
        int32_t targets = 0, target = -1; /* the number of targets so far also names the present one */
        double crowding = 0, peak = -INFINITY;
        if (!events) continue;
        EACH_ENTRY(at, lists.starts, u) {
            Meeting coming = meetings[by_target[MIN(at + AHEAD / 2, last)]],
                    meeting = meetings[by_target[at]];
            FETCH(senders + coming.first), FETCH(senders + (coming.first + coming.end) / 2),
                FETCH(senders + coming.end - 1);
            targets += lists.other[by_target[at]] != target, target = lists.other[by_target[at]];
            crowding += meeting.crowding, peak = MAX(peak, meeting.crowding);
            if (meeting.end - meeting.first == 1) continue;
            for (int64_t near = meeting.first; near < meeting.end; near++) {
                Partner *partner = partners + senders[near];
                met[count] = senders[near], count += !partner->shared;
                *partner = (Partner){partner->shared + (partner->latest != targets), targets};
            }
        }
        partners[u].shared = 0;
        while (count) {
            Partner *partner = partners + met[--count];
            most = MAX(most, partner->shared), close += partner->shared >= 2;
            *partner = (Partner){0, 0};
        }
        RESULT(LOCKSTEP) = log(1 + most), RESULT(LOCKSTEP_SHARE) = (double)most / targets,
        RESULT(LOCKSTEP_PARTNERS) = log(1 + close);
        RESULT(CROWDING) = crowding / events, RESULT(PEAK_CROWDING) = peak;
    }
}
