/* The searches among a log's events that array operations cannot bound. event_lists.py and flow.py call
 * them with contiguous arrays of the types named here, and say what each result means. */
#include <Python.h>
#include <math.h>
#include <stdint.h>

#define MAX_LENGTH 16 /* of a cycle */

/* Node u's events are starts[u] to starts[u + 1]. `other` is the node at each one's far end. */
typedef struct {
    const int64_t *starts;
    const int32_t *other;
    const double *time, *level;
} Lists;

/* When one event follows another: not earlier, at most `window` later, and with a level within
 * `tolerance`. Only the first `candidates` in time are looked at. */
typedef struct {
    double window, tolerance;
    long long candidates;
} Step;

/* A run of one node's outgoing events. */
typedef struct {
    int32_t first, end;
} Range;

/* For each incoming event, the outgoing ones that come soon enough to follow it. The searches read these
 * in place of bisecting a hub's list at every step. */
static void find_following(int64_t nodes, Lists in, Lists out, Step step, Range *following) {
    for (int64_t u = 0; u < nodes; u++)
        for (int64_t e = in.starts[u], first = out.starts[u], end = first; e < in.starts[u + 1]; e++) {
            while (first < out.starts[u + 1] && out.time[first] < in.time[e]) first++;
            while (end < out.starts[u + 1] && out.time[end] - in.time[e] <= step.window) end++;
            following[e] = (Range){(int32_t)first, (int32_t)(end - first > step.candidates ? first + step.candidates : end)};
        }
}

static inline int alike(double one, double other, Step step) { return fabs(one - other) <= step.tolerance; }

/* For each event, the end of the run of its node's events whose `time` is at most `window` above its own. */
static void find_window_ends(int64_t nodes, Lists lists, double window, int64_t *ends) {
    for (int64_t u = 0; u < nodes; u++)
        for (int64_t e = lists.starts[u], end = e; e < lists.starts[u + 1]; e++) {
            while (end < lists.starts[u + 1] && lists.time[end] - lists.time[e] <= window) end++;
            ends[e] = end;
        }
}

/* Per node, over all windows: the most counterparts, and the most events with one counterpart. */
static void count_in_windows(int64_t nodes, Lists lists, double window, double *out, int32_t *seen) {
    for (int64_t u = 0; u < nodes; u++) {
        int64_t first = lists.starts[u], distinct = 0;
        for (int64_t e = first; e < lists.starts[u + 1]; e++) {
            for (; lists.time[e] - lists.time[first] > window; first++) distinct -= !--seen[lists.other[first]];
            distinct += !seen[lists.other[e]]++;
            out[2 * u] = fmax(out[2 * u], (double)distinct);
            out[2 * u + 1] = fmax(out[2 * u + 1], seen[lists.other[e]]);
        }
        for (; first < lists.starts[u + 1]; first++) seen[lists.other[first]] = 0;
    }
}

/* For each event, how many of its node's events, from itself on, are like it. */
static void count_alike(int64_t nodes, Lists lists, Step step, double *out) {
    for (int64_t u = 0; u < nodes; u++)
        for (int64_t e = lists.starts[u]; e < lists.starts[u + 1]; e++)
            for (int64_t next = e; next < lists.starts[u + 1] && next < e + step.candidates; next++) {
                if (lists.time[next] - lists.time[e] > step.window) break;
                out[e] += alike(lists.level[e], lists.level[next], step);
            }
}

/* Per node, the amount that leaves within the window of its arrival, oldest first. Here `level` holds
 * amounts, and `left` starts as a copy of those that came in. */
static void match_amounts(int64_t nodes, Lists in, Lists out, double window, double *left, double *passed) {
    for (int64_t u = 0; u < nodes; u++) {
        int64_t oldest = in.starts[u];
        for (int64_t e = out.starts[u]; e < out.starts[u + 1]; e++) {
            double wanted = out.level[e];
            while (wanted > 0 && oldest < in.starts[u + 1] && in.time[oldest] <= out.time[e]) {
                if (out.time[e] - in.time[oldest] > window) left[oldest] = 0;
                double taken = fmin(wanted, left[oldest]);
                passed[u] += taken, wanted -= taken, left[oldest] -= taken;
                oldest += left[oldest] <= 0;
            }
        }
    }
}

typedef struct {
    Lists out;
    const Range *following; /* of each event of `out` */
    Step step;
    long long longest, budget;
    int32_t path[MAX_LENGTH];
    int64_t first; /* the event that the path starts with */
    double *found; /* per node: cycles, and the highest level in one */
} Search;

/* A cycle of simultaneous, like events could start at any of its nodes, and counts from the lowest. */
static int counts_from_here(const Search *search, int length, int64_t closing) {
    Lists out = search->out;
    if (out.time[closing] > out.time[search->first]) return 1;
    if (!alike(out.level[closing], out.level[search->first], search->step)) return 1;
    for (int member = 1; member <= length; member++)
        if (search->path[member] < search->path[0]) return 0;
    return 1;
}

/* Extend the path of `length` events that ends with event `last`. */
static void extend(Search *search, int length, int64_t last, double highest) {
    Lists out = search->out;
    Range range = search->following[last];
    search->path[length] = out.other[last];
    for (int64_t next = range.first; next < range.end; next++) {
        if (search->budget-- <= 0) return;
        if (length + 1 == search->longest && out.other[next] != search->path[0]) continue;
        if (!alike(out.level[last], out.level[next], search->step)) continue;
        double top = out.level[next] > highest ? out.level[next] : highest;
        int at = 0;
        while (at <= length && search->path[at] != out.other[next]) at++;
        if (at == 0 && length >= 2 && counts_from_here(search, length, next))
            for (int member = 0; member <= length; member++) {
                double *found = search->found + 2 * (int64_t)search->path[member];
                found[1] = found[0]++ ? fmax(found[1], top) : top;
            }
        else if (at > length && length + 1 < search->longest) extend(search, length + 1, next, top);
    }
}

/* From the nodes `part`, `part + parts` and so on, so that threads can share the work. */
static void count_cycles(int64_t nodes, int64_t part, int64_t parts, Lists in, Search search) {
    long long budget = search.budget;
    for (int64_t u = part; u < nodes; u += parts)
        for (int64_t e = search.out.starts[u], back = in.starts[u]; e < search.out.starts[u + 1]; e++) {
            /* Nothing closes unless some event comes back in time. */
            while (back < in.starts[u + 1] && in.time[back] < search.out.time[e]) back++;
            if (back == in.starts[u + 1] || in.time[back] - search.out.time[e] > search.longest * search.step.window)
                continue;
            search.path[0] = (int32_t)u, search.first = e, search.budget = budget;
            extend(&search, 1, e, search.out.level[e]);
        }
}

/* Paths u -> middle -> sink. Each of the three gets the most middles, from two, that join one u to one sink.
 * `pairs` holds the events of `out`, with each node's ordered by counterpart. */
static void count_parallel_paths(int64_t nodes, Lists pairs, const Range *following, Lists out, Step step,
                                 double *most, int32_t *scratch) {
    int32_t *middles = scratch, *latest = scratch + nodes, *sinks = scratch + 2 * nodes;
    for (int32_t u = 0; u < nodes; u++) {
        int64_t reached = 0;
        for (int crediting = 0; crediting < 2; crediting++)
            for (int64_t e = pairs.starts[u]; e < pairs.starts[u + 1]; e++) {
                int32_t middle = pairs.other[e];
                for (int64_t next = following[e].first; next < following[e].end; next++) {
                    int32_t sink = out.other[next];
                    if (sink == u || !alike(pairs.level[e], out.level[next], step)) continue;
                    if (crediting) {
                        if (middles[sink] < 2) continue;
                        most[u] = fmax(most[u], middles[sink]);
                        most[middle] = fmax(most[middle], middles[sink]);
                        most[sink] = fmax(most[sink], middles[sink]);
                    } else if (!middles[sink] || latest[sink] != middle) {
                        if (!middles[sink]++) sinks[reached++] = sink;
                        latest[sink] = middle;
                    }
                }
            }
        while (reached) middles[sinks[--reached]] = 0;
    }
}

/* Per node: the most targets on which one other node acted within a window of it, and how many nodes did
 * so on two or more. `places` gives the position in `in` of each event of `pairs`. */
static void count_lockstep(int64_t nodes, Lists pairs, const int64_t *places, Lists in, Step step, double *out,
                           int32_t *scratch) {
    int32_t *shared = scratch, *latest = scratch + nodes, *partners = scratch + 2 * nodes;
    for (int32_t u = 0; u < nodes; u++) {
        int64_t met = 0;
        for (int64_t e = pairs.starts[u]; e < pairs.starts[u + 1]; e++) {
            int32_t target = pairs.other[e];
            int64_t first = places[e] - step.candidates, end = places[e] + step.candidates + 1;
            if (first < in.starts[target]) first = in.starts[target];
            if (end > in.starts[target + 1]) end = in.starts[target + 1];
            for (int64_t near = first; near < end; near++) {
                int32_t v = in.other[near];
                if (v == u || fabs(in.time[near] - pairs.time[e]) > step.window) continue;
                if (shared[v] && latest[v] == target) continue;
                if (!shared[v]++) partners[met++] = v;
                latest[v] = target;
            }
        }
        while (met) {
            int32_t *count = shared + partners[--met];
            out[2 * (int64_t)u] = fmax(out[2 * (int64_t)u], *count);
            out[2 * (int64_t)u + 1] += *count >= 2;
            *count = 0;
        }
    }
}

/* Arrays arrive as their addresses. */
static int address(PyObject *number, void *pointer) {
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}
#define LISTS "(O&O&O&O&)"
#define AT(pointer) address, &(pointer)
#define LISTS_AT(lists) AT(lists.starts), AT(lists.other), AT(lists.time), AT(lists.level)
#define STEP_AT(step) &step.window, &step.tolerance, &step.candidates
#define EXPORT(name, call, format, ...)                                           \
    static PyObject *name(PyObject *self, PyObject *args) {                       \
        struct { long long nodes, part, parts, longest, budget; Lists one, two; Step step; void *a, *b, *c; } p = {0}; \
        if (!PyArg_ParseTuple(args, "L" format, &p.nodes, __VA_ARGS__)) return NULL; \
        Py_BEGIN_ALLOW_THREADS call; Py_END_ALLOW_THREADS                         \
        return Py_BuildValue("");                                                 \
    }

EXPORT(window_ends, find_window_ends(p.nodes, p.one, p.step.window, p.a), LISTS "dO&", LISTS_AT(p.one),
       &p.step.window, AT(p.a))
EXPORT(window_counts, count_in_windows(p.nodes, p.one, p.step.window, p.a, p.b), LISTS "dO&O&", LISTS_AT(p.one),
       &p.step.window, AT(p.a), AT(p.b))
EXPORT(like_events, count_alike(p.nodes, p.one, p.step, p.a), LISTS "(ddL)O&", LISTS_AT(p.one), STEP_AT(p.step),
       AT(p.a))
EXPORT(passed_on, match_amounts(p.nodes, p.one, p.two, p.step.window, p.a, p.b), LISTS LISTS "dO&O&",
       LISTS_AT(p.one), LISTS_AT(p.two), &p.step.window, AT(p.a), AT(p.b))
EXPORT(following, find_following(p.nodes, p.one, p.two, p.step, p.a), LISTS LISTS "(ddL)O&", LISTS_AT(p.one),
       LISTS_AT(p.two), STEP_AT(p.step), AT(p.a))
EXPORT(cycles,
       count_cycles(p.nodes, p.part, p.parts, p.one,
                    (Search){.out = p.two, .following = p.a, .step = p.step, .budget = p.budget, .found = p.b,
                             .longest = p.longest < MAX_LENGTH ? p.longest : MAX_LENGTH}),
       "(LL)" LISTS LISTS "O&(ddL)LLO&", &p.part, &p.parts, LISTS_AT(p.one), LISTS_AT(p.two), AT(p.a),
       STEP_AT(p.step), &p.longest, &p.budget, AT(p.b))
EXPORT(parallel_paths, count_parallel_paths(p.nodes, p.one, p.a, p.two, p.step, p.b, p.c),
       LISTS "O&" LISTS "(ddL)O&O&", LISTS_AT(p.one), AT(p.a), LISTS_AT(p.two), STEP_AT(p.step), AT(p.b), AT(p.c))
EXPORT(lockstep, count_lockstep(p.nodes, p.one, p.a, p.two, p.step, p.b, p.c), LISTS "O&" LISTS "(ddL)O&O&",
       LISTS_AT(p.one), AT(p.a), LISTS_AT(p.two), STEP_AT(p.step), AT(p.b), AT(p.c))

#define METHOD(name) {#name, name, METH_VARARGS, NULL}
static PyMethodDef methods[] = {
    METHOD(window_ends), METHOD(window_counts), METHOD(like_events), METHOD(passed_on),
    METHOD(cycles),      METHOD(parallel_paths), METHOD(lockstep),   METHOD(following),
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_events", NULL, 0, methods};

PyMODINIT_FUNC PyInit__events(void) { return PyModule_Create(&module); }
