/* The backward pass of attention and of the summary.
 *
 * Queries go by in slabs of a fixed size. First the threads share out a slab's tiles, recompute their
 * weights and finish the gradients of query and weights. Then they share out the keys, and each adds
 * the slab's tiles, in order, to its keys' gradients. Nothing is added by two threads, so the result
 * does not depend on how many there are.
 */
#pragma once

#include "products.h"
#include "softmax.h"

#define SLAB_LOGITS (1 << 20) /* unless the threads need more to have a block each */
#define BACKWARD_ROWS 128     /* fewer than forward: a slab keeps these rows' logits for all dictionaries */

/* What the first step leaves for the second. Arrays run over the slab's tiles. */
typedef struct {
    Live *live;
    Lanes **shares; /* d out / d values */
    Lanes **slopes; /* d loss / d logits */
} Slab;

typedef struct {
    Lanes *query[MAX_TILES], *grad_out[MAX_TILES], *grad_query[MAX_TILES];
} Columns;

typedef struct {
    int64_t dictionary, first_key, block; /* the dictionary's first key, and a block within it */
} KeyBlock;

typedef struct {
    const Job *job;
    int tiles;                        /* in a block */
    int64_t slab_tiles, first, count; /* the most a slab holds; this slab's first row and its tiles */
    Slab *slabs;                      /* one for each dictionary */
    Columns *columns;                 /* one for each thread */
    Lanes **query_panels, **grad_panels;
    KeyBlock *key_blocks;
} Backward;

/* Turns logits into the weights of the live keys, and returns 1 / their sum. */
static Lanes reweigh(const Job *job, int64_t row, int64_t j, Lanes *logits, Live *live) {
    Range range = measure(logits, job->sizes[j], job->temperature);
    Lanes threshold = load_entry(job, job->threshold, row, j);
    list_live(live, logits, job->sizes[j], &range, &threshold);
    Lanes total = exponentiate(logits, live, job->sizes[j], &range, &threshold, job->temperature);
    EACH_HALF total.half[h] = 1 / total.half[h];
    return total;
}

/* `slopes` arrives as grad_out . values. Their mean under the softmax is the weight's gradient. */
static void attention_slopes(const Job *job, int64_t row, int64_t j, const Live *live, Lanes norm,
                             Lanes *shares, Lanes *slopes) {
    Lanes mean = filled(0), weight = load_entry(job, job->weights, row, j);
    for (int64_t block = 0; block * KEY_BLOCK < job->sizes[j]; block++) {
        Floats sum[2] = {splat(0), splat(0)};
        for (int64_t i = live->starts[block]; i < live->starts[block + 1]; i++)
            EACH_HALF sum[h] = fused(shares[i].half[h], slopes[i].half[h], sum[h]);
        EACH_HALF mean.half[h] += sum[h];
    }
    EACH_HALF mean.half[h] *= norm.half[h], weight.half[h] *= norm.half[h];
    store_entry(job, job->grad_weights, row, j, mean);
    float sharpness = 1 / job->temperature;
    for (int64_t i = 0, count = live->count; i < count; i++) EACH_HALF {
        Floats share = shares[i].half[h] * weight.half[h];
        shares[i].half[h] = share;
        slopes[i].half[h] = share * (slopes[i].half[h] - mean.half[h]) * sharpness;
    }
}

static void summary_slopes(const Job *job, int64_t row, int64_t j, Live *live, Lanes *logits, Lanes *slopes) {
    Range range = measure(logits, job->sizes[j], 1);
    list_live(live, logits, job->sizes[j], &range, &range.floor);
    int64_t count = live->count;
    Lanes ties = filled(0);
    for (int64_t i = 0; i < count; i++) EACH_HALF {
        slopes[i].half[h] = zero_where(below(logits[live->keys[i]].half[h], range.peak.half[h]), splat(1));
        ties.half[h] += slopes[i].half[h];
    }
    Lanes total = exponentiate(logits, live, job->sizes[j], &range, &range.floor, 1);
    Lanes at_peak = load_entry(job, job->grad_peak, row, j);
    Lanes anywhere = load_entry(job, job->grad_excess, row, j);
    EACH_HALF {
        at_peak.half[h] = (at_peak.half[h] - anywhere.half[h]) / ties.half[h];
        anywhere.half[h] /= total.half[h];
    }
    for (int64_t i = 0; i < count; i++) EACH_HALF
        slopes[i].half[h] = fused(logits[i].half[h], anywhere.half[h], slopes[i].half[h] * at_peak.half[h]);
}

static void backward_queries(const void *context, int64_t block, int worker) {
    const Backward *pass = context;
    const Job *job = pass->job;
    Columns *columns = pass->columns + worker;
    int64_t dk = job->key_width, dv = job->value_width, tile = block * pass->tiles;
    int64_t first = pass->first + tile * LANES;
    int tiles = least(pass->tiles, pass->count - tile);
    Lanes ones[MAX_TILES], norm[MAX_TILES];
    for (int64_t t = 0, row = first; t < tiles; t++, row += LANES) {
        load_columns(columns->query[t], job->query + row * dk, dk, dk, job->queries - row);
        load_panels(pass->query_panels[tile + t], job->query + row * dk, dk, job->queries - row);
        if (job->values) {
            load_columns(columns->grad_out[t], job->grad_out + row * dv, dv, dv, job->queries - row);
            load_panels(pass->grad_panels[tile + t], job->grad_out + row * dv, dv, job->queries - row);
        }
        memset(columns->grad_query[t], 0, dk * sizeof(Lanes));
        ones[t] = filled(1);
    }
    for (int64_t j = 0, key = 0; j < job->dictionaries; key += job->sizes[j++]) {
        Live *live = pass->slabs[j].live + tile;
        Lanes **shares = pass->slabs[j].shares + tile, **slopes = pass->slabs[j].slopes + tile;
        score(tiles, shares, job->keys + key * dk, job->sizes[j], dk, NULL, columns->query);
        if (job->values) {
            for (int t = 0; t < tiles; t++) norm[t] = reweigh(job, first + t * LANES, j, shares[t], live + t);
            score(tiles, slopes, job->values + key * dv, job->sizes[j], dv, live, columns->grad_out);
            for (int t = 0; t < tiles; t++)
                attention_slopes(job, first + t * LANES, j, live + t, norm[t], shares[t], slopes[t]);
        } else {
            for (int t = 0; t < tiles; t++)
                summary_slopes(job, first + t * LANES, j, live + t, shares[t], slopes[t]);
        }
        mix(tiles, columns->grad_query, job->keys + key * dk, job->sizes[j], dk, live, slopes, ones);
    }
    for (int64_t t = 0, row = first; t < tiles; t++, row += LANES)
        store_columns(columns->grad_query[t], job->grad_query + row * dk, dk, dk, job->queries - row);
}

static void backward_keys(const void *context, int64_t item, int worker) {
    (void)worker;
    const Backward *pass = context;
    const Job *job = pass->job;
    KeyBlock at = pass->key_blocks[item];
    const Slab *slab = pass->slabs + at.dictionary;
    int64_t dk = job->key_width, dv = job->value_width;
    for (int64_t t = 0; t < pass->count; t++)
        spread(job->grad_keys + at.first_key * dk, dk, slab->live + t, at.block, slab->slopes[t],
               pass->query_panels[t]);
    for (int64_t t = 0; t < pass->count && job->values; t++)
        spread(job->grad_values + at.first_key * dv, dv, slab->live + t, at.block, slab->shares[t],
               pass->grad_panels[t]);
}

/* `length` Lanes for each tile of the slab. */
static Lanes **take_per_tile(Arena *arena, int64_t tiles, int64_t length) {
    Lanes **pieces = take(arena, tiles * sizeof(Lanes *));
    for (int64_t t = 0; t < tiles; t++) {
        Lanes *piece = take_lanes(arena, length);
        if (pieces) pieces[t] = piece;
    }
    return pieces;
}

static void lay_out_backward(Backward *pass, Arena *arena, int64_t key_blocks) {
    const Job *job = pass->job;
    int64_t tiles = pass->slab_tiles;
    pass->key_blocks = take(arena, key_blocks * sizeof(KeyBlock));
    pass->query_panels = take_per_tile(arena, tiles, divide_up(job->key_width, LANES) * LANES);
    pass->grad_panels = take_per_tile(arena, tiles, divide_up(job->value_width, LANES) * LANES);
    pass->slabs = take(arena, job->dictionaries * sizeof(Slab));
    for (int64_t j = 0; j < job->dictionaries; j++) {
        Slab slab;
        slab.shares = take_per_tile(arena, tiles, job->sizes[j]);
        slab.slopes = take_per_tile(arena, tiles, job->sizes[j]);
        slab.live = take(arena, tiles * sizeof(Live));
        for (int64_t t = 0; t < tiles; t++) {
            Live live = take_live(arena, job->sizes[j]);
            if (arena->base) slab.live[t] = live;
        }
        if (arena->base) pass->slabs[j] = slab;
    }
    pass->columns = take(arena, job->threads * sizeof(Columns));
    for (int worker = 0; worker < job->threads; worker++) {
        Columns columns;
        for (int t = 0; t < pass->tiles; t++) {
            columns.query[t] = take_lanes(arena, job->key_width);
            columns.grad_query[t] = take_lanes(arena, job->key_width);
            columns.grad_out[t] = take_lanes(arena, job->value_width);
        }
        if (arena->base) pass->columns[worker] = columns;
    }
}

static bool backward(const Job *job) {
    int64_t keys = 0, key_blocks = 0, all_tiles = divide_up(job->queries, LANES);
    for (int64_t j = 0; j < job->dictionaries; j++)
        keys += job->sizes[j], key_blocks += divide_up(job->sizes[j], KEY_BLOCK);
    Backward pass = {.job = job, .tiles = block_tiles(job, BACKWARD_ROWS)};
    int64_t round = pass.tiles * job->threads; /* tiles that give each thread one block */
    int64_t rounds = SLAB_LOGITS / ((keys + job->key_width + job->value_width) * round * LANES);
    pass.slab_tiles = least(all_tiles, most(1, rounds) * round);

    Arena arena = {NULL, 0};
    lay_out_backward(&pass, &arena, key_blocks);
    if (!allocate(&arena)) return false;
    lay_out_backward(&pass, &arena, key_blocks);
    KeyBlock *next = pass.key_blocks;
    for (int64_t j = 0, key = 0; j < job->dictionaries; key += job->sizes[j++])
        for (int64_t block = 0; block * KEY_BLOCK < job->sizes[j]; block++)
            *next++ = (KeyBlock){j, key, block};

    for (int64_t tile = 0; tile < all_tiles; tile += pass.slab_tiles) {
        pass.first = tile * LANES, pass.count = least(pass.slab_tiles, all_tiles - tile);
        run_tasks(backward_queries, &pass, divide_up(pass.count, pass.tiles), job->threads);
        run_tasks(backward_keys, &pass, key_blocks, job->threads);
    }
    free(arena.base);
    return true;
}
