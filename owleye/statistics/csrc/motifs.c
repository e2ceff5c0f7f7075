/* Triangles and squares. An edge points from its earlier node to its later one, so a triangle is u -> v -> w
 * with u -> w. Each node writes only what is its own, so the order of every sum is fixed. */
#include "../../arrays/csrc/loops.h"

#define CHANNELS 4
#define MAX_WALKED 24 /* neighbours of each node */

/* Node u's edges are starts[u] to starts[u + 1], by rising head. Those to v are at head_starts[v] in
 * `by_head`. */
typedef struct {
    const int32_t *starts, *tails, *heads, *head_starts, *by_head;
} Edges;

/* The triangles whose first edge is u -> v: a bit for each w, at its place in u's list and in v's. */
typedef unsigned __int128 Bits __attribute__((aligned(8)));
typedef struct {
    Bits at_tail, at_head;
} Closers;

/* Each triangle is met from its middle node, which leaves only the short rest of u's list to look through.
 * That scan stays in bounds because v has an edge, which lies after all of u's. `marks` is 0 before and
 * after. */
#define EACH_TRIANGLE(found)                                                                                \
    int64_t last = edges.head_starts[nodes.end] - 1;                                                        \
    EACH(v, nodes) {                                                                                        \
        int64_t first = edges.starts[v];                                                                    \
        if (first == edges.starts[v + 1]) continue;                                                         \
        EACH_ENTRY(vw, edges.starts, v) marks[edges.heads[vw]] = vw - first + 1;                            \
        EACH_ENTRY(at, edges.head_starts, v) {                                                              \
            int64_t uv = edges.by_head[at], coming = edges.by_head[MIN(at + AHEAD, last)];                  \
            FETCH(edges.tails + coming), FETCH(edges.heads + coming + 1), FETCH(edges.heads + coming + 12), \
                FETCH(edges.tails + coming + 12);                                                           \
            for (int64_t uw = uv + 1, u = edges.tails[uv]; edges.tails[uw] == u; uw++)                      \
                if (marks[edges.heads[uw]]) {                                                               \
                    int64_t vw = first + marks[edges.heads[uw]] - 1;                                        \
                    found;                                                                                  \
                }                                                                                           \
        }                                                                                                   \
        EACH_ENTRY(vw, edges.starts, v) marks[edges.heads[vw]] = 0;                                         \
    }

INLINE void set(uint8_t *flag) {
    if (!__atomic_load_n(flag, __ATOMIC_RELAXED)) __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
}

void flag_triangles(Span nodes, Edges edges, uint8_t *marks, uint8_t *closed) {
    EACH_TRIANGLE((set(closed + uv), set(closed + uw), set(closed + vw)));
}

void list_triangles(Span nodes, Edges edges, uint8_t *marks, Closers *closers) {
    EACH_TRIANGLE((closers[uv].at_tail |= (Bits)1 << (uw - edges.starts[u]),
                   closers[uv].at_head |= (Bits)1 << (vw - first)));
}

INLINE int64_t pop_lowest(Bits *bits) {
    uint64_t low = (uint64_t)*bits, high = (uint64_t)(*bits >> 64);
    *bits &= *bits - 1;
    return low ? __builtin_ctzll(low) : 64 + __builtin_ctzll(high);
}

typedef float Weights __attribute__((vector_size(CHANNELS * sizeof(float)), aligned(4)));

/* For every triangle, add to each edge the product of the other two edges' weights. */
void add_support(Span nodes, Edges edges, const Closers *closers, const Weights *weights,
                 Weights *restrict support) {
    int64_t last = edges.head_starts[nodes.end] - 1;
    EACH(node, nodes) {
        int64_t own = edges.starts[node];
        if (own == edges.starts[node + 1]) continue;
        EACH_ENTRY(uv, edges.starts, node) support[uv] = (Weights){0};
        EACH_ENTRY(uv, edges.starts, node) {
            int64_t onward = edges.starts[edges.heads[uv]];
            for (Closers left = closers[uv]; left.at_tail;) {
                int64_t uw = own + pop_lowest(&left.at_tail), vw = onward + pop_lowest(&left.at_head);
                support[uv] += weights[uw] * weights[vw], support[uw] += weights[uv] * weights[vw];
            }
        }
        EACH_ENTRY(at, edges.head_starts, node) {
            int64_t uv = edges.by_head[at], coming = edges.by_head[MIN(at + AHEAD, last)];
            FETCH(closers + coming), FETCH(weights + coming), FETCH(edges.tails + coming);
            int64_t earlier = edges.starts[edges.tails[uv]];
            for (Closers left = closers[uv]; left.at_tail;) {
                int64_t uw = earlier + pop_lowest(&left.at_tail), vw = own + pop_lowest(&left.at_head);
                support[vw] += weights[uv] * weights[uw];
            }
        }
    }
}

/* How many of each node's neighbours come before it. */
void count_earlier(Span nodes, const int32_t *starts, const int32_t *neighbours, int32_t *earlier) {
    EACH(u, nodes) {
        int32_t count = 0;
        EACH_ENTRY(e, starts, u) count += neighbours[e] < u;
        earlier[u] = count;
    }
}

#define FILTER_BITS 13
#define FILTER(node) ((uint32_t)(node) * 2654435761u >> (32 - FILTER_BITS))

/* Walk two steps from each node, along lists of at most MAX_WALKED. Write the number of walks, the number of
 * pairs of walks that end together (squares), and the most that end at one node. `arrivals` is 0 before and
 * after.
 *
 * Most walks end alone, and counting those in `arrivals` would miss the cache each time. So a small table of
 * hashes first picks out the ones that may have company. */
VECTORISED void count_walks(Span nodes, const int32_t *starts, const int32_t *next, int64_t count,
                            uint8_t *arrivals, float *out) {
    uint16_t latest[1 << FILTER_BITS], slots[MAX_WALKED * MAX_WALKED];
    int32_t ends[MAX_WALKED * MAX_WALKED], later[MAX_WALKED * MAX_WALKED + 1];
    int64_t entries = starts[count];
    EACH(u, nodes) {
        int64_t listed = 0, returns = 0, doubtful = 0, squares = 0;
        EACH_ENTRY(uv, starts, u) {
            FETCH(starts + next[MIN(uv + 2 * AHEAD, entries - 1)]);
            const int32_t *coming = next + starts[next[MIN(uv + AHEAD, entries - 1)]];
            FETCH(coming), FETCH(coming + MAX_WALKED / 2), FETCH(coming + MAX_WALKED - 1);
            int64_t first = starts[next[uv]], length = starts[next[uv] + 1] - first;
            if (first + MAX_WALKED <= entries) /* a copy of a fixed size needs no branch */
                memcpy(ends + listed, next + first, MAX_WALKED * sizeof *ends);
            else
                memcpy(ends + listed, next + first, length * sizeof *ends);
            listed += length;
        }
        for (int64_t walk = 0; walk < listed; walk++)
            slots[walk] = FILTER(ends[walk]), returns += ends[walk] == u;
        for (int64_t walk = 0; walk < listed; walk++) latest[slots[walk]] = (uint16_t)walk;
        for (int64_t walk = 0; walk < listed; walk++)
            later[doubtful] = (int32_t)walk, doubtful += latest[slots[walk]] != walk;

        /* Of the walks with one hash, all but the last are doubtful. That one counts if it ends where they
         * do. */
        int64_t most = listed > returns;
        for (int64_t at = 0; at < doubtful; at++) {
            int32_t end = ends[later[at]];
            int64_t before = (arrivals[end]++ + (ends[latest[slots[later[at]]]] == end)) * (end != u);
            squares += before, most = MAX(most, before + (end != u));
        }
        for (int64_t at = 0; at < doubtful; at++) arrivals[ends[later[at]]] = 0;
        out[u] = (float)(listed - returns), out[count + u] = (float)squares, out[2 * count + u] = (float)most;
    }
}

#define LANES 8

VECTORISED void multiply_ends(Span edges, const int32_t *tails, const int32_t *heads, int64_t width,
                              const float *rows, float *out) {
    EACH(e, edges) {
        const float *one = rows + tails[e] * width, *other = rows + heads[e] * width;
        const float *coming = rows + heads[MIN(e + AHEAD, edges.end - 1)] * width;
        for (int64_t at = 0; at < width; at += 16) FETCH(coming + at);
        FETCH(coming + width - 1);
        float sums[LANES] = {0}, total = 0;
        int64_t at = 0;
        for (; at + LANES <= width; at += LANES)
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++) sums[lane] += one[at + lane] * other[at + lane];
        for (; at < width; at++) total += one[at] * other[at];
        for (int lane = 0; lane < LANES; lane++) total += sums[lane];
        out[e] = total;
    }
}
