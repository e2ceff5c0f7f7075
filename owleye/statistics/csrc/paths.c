#include "events.h"

#define MAX_LENGTH 16 /* of a cycle */

/* A sent event: the node that it reaches, and the run of that node's sent events which may follow it. */
typedef struct {
    int32_t target, first, end;
} Step;

/* `places` gives each received event's place among the sent ones. */
void find_steps(Span nodes, Lists sent, Lists received, const int32_t *places, double window,
                int64_t candidates, Step *steps) {
    int64_t last = received.starts[nodes.end] - 1;
    EACH(u, nodes) {
        int64_t first = sent.starts[u], end = first, stop = sent.starts[u + 1];
        EACH_ENTRY(e, received.starts, u) {
            FETCH(steps + places[MIN(e + 2 * AHEAD, last)]);
            while (first < stop && sent.time[first] < received.time[e]) first++;
            while (end < stop && sent.time[end] - received.time[e] <= window) end++;
            steps[places[e]] = (Step){(int32_t)u, (int32_t)first, (int32_t)MIN(end, first + candidates)};
        }
    }
}

typedef struct {
    double count, highest;
} Cycles;

typedef struct {
    Lists sent;
    const Step *steps;
    const uint8_t *returns; /* for each node, whether it sends to the path's first */
    double tolerance;
    int64_t longest, budget;
    int32_t path[MAX_LENGTH];
    int64_t events[MAX_LENGTH]; /* the one that reaches each node of the path, from the second on */
    Cycles *found;
    uint8_t *followed; /* if not NULL, 1 for each event whose followers were looked at */
} Search;

/* With no tolerance, the levels are not even loaded. */
INLINE int alike(const double *level, int64_t one, int64_t other, double tolerance) {
    return tolerance == INFINITY || fabs(level[one] - level[other]) <= tolerance;
}

INLINE void fetch_following(const Step *steps, const double *level, int64_t e, double tolerance) {
    int64_t first = steps[e].first, last = MAX(first, steps[e].end - 1);
    FETCH(steps + first), FETCH(steps + (first + last) / 2), FETCH(steps + last);
    if (tolerance != INFINITY) FETCH(level + first), FETCH(level + last);
}

static void count_cycle(Search *search, int length, int64_t closing) {
    const double *time = search->sent.time, *level = search->sent.level;
    /* A cycle of simultaneous, like events could start at any of its nodes, and counts from the lowest. */
    if (time[closing] <= time[search->events[1]] &&
        alike(level, closing, search->events[1], search->tolerance))
        for (int member = 1; member <= length; member++)
            if (search->path[member] < search->path[0]) return;
    double highest = level[closing];
    for (int member = 1; member <= length; member++) highest = MAX(highest, level[search->events[member]]);
    for (int member = 0; member <= length; member++) {
        Cycles *found = search->found + search->path[member];
        found->highest = found->count++ ? MAX(found->highest, highest) : highest;
    }
}

static void extend(Search *search, int length, int64_t last);

/* The same as `extend`, for a path that may take two more events of any level. Most such paths cannot close,
 * which shows without a branch, and then only their cost is needed. */
INLINE void finish(Search *search, int length, int64_t last) {
    Step from = search->steps[last];
    if (search->followed) search->followed[last] = 1;
    int64_t cost = 0, may_close = 0;
    for (int64_t next = from.first; next < from.end; next++) {
        Step step = search->steps[next];
        cost += 1 + step.end - step.first,
            may_close |= search->returns[step.target] | (step.target == search->path[0]);
        for (int at = 1; at < length; at++) may_close |= step.target == search->path[at];
    }
    if (may_close)
        extend(search, length, last);
    else
        search->budget -= cost;
}

/* Extend the path of `length` events that ends with event `last`. Each event that may follow costs 1 of the
 * budget. */
static void extend(Search *search, int length, int64_t last) {
    const Step *steps = search->steps;
    Step from = steps[last];
    if (search->followed) search->followed[last] = 1;
    search->path[length] = from.target, search->events[length] = last;
    for (int64_t next = from.first; next < from.end; next++) {
        if (search->budget-- <= 0) return;
        if (!alike(search->sent.level, last, next, search->tolerance)) continue;
        Step step = steps[next];
        int visited = 0;
        for (int at = 0; at <= length; at++) visited |= search->path[at] == step.target;
        if (visited) {
            if (step.target == search->path[0] && length >= 2) count_cycle(search, length, next);
        } else if (length + 2 == search->longest && !search->returns[step.target])
            search->budget -=
                step.end - step.first; /* only one more event may come, and none of these closes it */
        else if (length == 1 && search->longest == 4 && search->tolerance == INFINITY)
            finish(search, 2, next);
        else if (length + 1 < search->longest && step.first < step.end)
            extend(search, length + 1, next);
    }
}

typedef struct {
    int32_t node, event;
} Start;

INLINE void mark_senders(Lists received, int64_t node, uint8_t *returns, uint8_t mark) {
    EACH_ENTRY(e, received.starts, node) returns[received.other[e]] = mark;
}

/* The cycles that start at these nodes, added to each member's in `found`. `returns` is 0 before and after,
 * and `starts` has room for the nodes' events. */
void count_cycles(Span nodes, Lists sent, Lists received, const Step *steps, double window, double tolerance,
                  int64_t longest, int64_t budget, uint8_t *returns, Start *starts, Cycles *found,
                  int64_t marking, uint8_t *followed) {
    Search search = {sent, steps, returns, tolerance, MIN(longest, MAX_LENGTH), .found = found,
                     .followed = marking ? followed : NULL};
    int64_t count = 0;
    EACH(u, nodes) {
        int64_t back = received.starts[u], stop = received.starts[u + 1];
        EACH_ENTRY(e, sent.starts, u) {
            /* Nothing closes unless some event comes back in time. */
            while (back < stop && received.time[back] < sent.time[e]) back++;
            if (back == stop) break;
            starts[count] = (Start){(int32_t)u, (int32_t)e};
            count += (received.time[back] - sent.time[e] <= search.longest * window) &
                     (steps[e].first < steps[e].end);
        }
    }
    for (int64_t at = 0; at < count; at++) {
        /* The first step of a later search is fetched, and the second of a sooner one. */
        fetch_following(steps, sent.level, starts[MIN(at + 10, count - 1)].event, tolerance);
        int64_t soon = starts[MIN(at + 3, count - 1)].event, u = starts[at].node;
        for (int64_t next = steps[soon].first, cost = 0; next < steps[soon].end && cost < budget; next++)
            if (alike(sent.level, soon, next, tolerance))
                fetch_following(steps, sent.level, next, tolerance),
                    cost += 8 * (steps[next].end - steps[next].first);

        if (!at || starts[at - 1].node != u) mark_senders(received, u, returns, 1);
        search.path[0] = (int32_t)u, search.budget = budget;
        extend(&search, 1, starts[at].event);
        if (at + 1 == count || starts[at + 1].node != u) mark_senders(received, u, returns, 0);
    }
}

typedef struct {
    int32_t middles, latest;
} Sink;

/* Paths u -> middle -> sink. Each of the three gets the most middles, from two, that join one u to one sink.
 * `by_target` orders each node's events. `sinks` is 0 before and after, and `reached` has room for every
 * node. */
void count_parallel_paths(Span nodes, Lists sent, const int32_t *by_target, const Step *steps,
                          double tolerance, Sink *sinks, int32_t *reached, int32_t *most) {
    int64_t last = sent.starts[nodes.end] - 1;
    EACH(u, nodes) {
        int64_t count = 0, parallel = 0;
        for (int crediting = 0; crediting <= parallel; crediting++)
            EACH_ENTRY(at, sent.starts, u) {
                if (!crediting)
                    fetch_following(steps, sent.level, by_target[MIN(at + AHEAD / 2, last)], tolerance);
                int64_t e = by_target[at];
                int32_t middle = steps[e].target;
                for (int64_t next = steps[e].first; next < steps[e].end; next++) {
                    int32_t v = steps[next].target;
                    if (!alike(sent.level, e, next, tolerance) || v == u) continue;
                    Sink *sink = sinks + v;
                    if (crediting) {
                        if (sink->middles < 2) continue;
                        most[u] = MAX(most[u], sink->middles);
                        most[middle] = MAX(most[middle], sink->middles);
                        most[v] = MAX(most[v], sink->middles);
                    } else if (!sink->middles)
                        *sink = (Sink){1, middle}, reached[count++] = v;
                    else if (sink->latest != middle)
                        *sink = (Sink){sink->middles + 1, middle}, parallel = 1;
                }
            }
        while (count) sinks[reached[--count]].middles = 0;
    }
}
