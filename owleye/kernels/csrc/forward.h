/* The forward pass of attention and of the summary. A thread takes a block of tiles through every
 * dictionary, and holds the logits of one dictionary at a time. */
#pragma once

#include "products.h"
#include "softmax.h"
#include "threshold.h"

#define FORWARD_ROWS 256 /* queries in a block, where keys are wide and come from main memory */

typedef struct {
    Lanes *query[MAX_TILES], *logits[MAX_TILES], *out[MAX_TILES];
    Live live[MAX_TILES];
} Workspace;

typedef struct {
    const Job *job;
    int tiles; /* in a block */
    Workspace *workspaces;
} Forward;

/* Leaves a tile's weights in place of its logits, and returns the factor that their mixture needs. */
static Lanes attend(const Job *job, int64_t row, int64_t j, Lanes *logits, Live *live) {
    int64_t size = job->sizes[j];
    Range range = measure(logits, size, job->temperature);
    Lanes threshold = range.floor;
    if (job->cuts[j])
        threshold = find_threshold(logits, size, job->cuts[j], &range.lowest, &range.peak, &range.floor);
    if (job->threshold) store_entry(job, job->threshold, row, j, threshold);
    list_live(live, logits, size, &range, &threshold);
    Lanes total = exponentiate(logits, live, size, &range, &threshold, job->temperature);
    Lanes scale = load_entry(job, job->weights, row, j);
    EACH_HALF scale.half[h] /= total.half[h];
    return scale;
}

static void summarise(const Job *job, int64_t row, int64_t j, Lanes *logits, Live *live) {
    int64_t size = job->sizes[j];
    Range range = measure(logits, size, 1);
    list_live(live, logits, size, &range, &range.floor);
    Lanes total = exponentiate(logits, live, size, &range, &range.floor, 1);
    EACH_HALF range.peak.half[h] += total.half[h] * 0; /* a maximum may pass over a NaN; a sum never does */
    for (int lane = 0; lane < LANES; lane++) total.lane[lane] = logf(total.lane[lane]);
    store_entry(job, job->peak, row, j, range.peak);
    store_entry(job, job->excess, row, j, total);
}

static void forward_block(const void *context, int64_t block, int worker) {
    const Forward *pass = context;
    const Job *job = pass->job;
    Workspace *space = pass->workspaces + worker;
    int64_t dk = job->key_width, dv = job->value_width, first = block * pass->tiles * LANES;
    int tiles = least(pass->tiles, divide_up(job->queries - first, LANES));
    for (int64_t t = 0, row = first; t < tiles; t++, row += LANES) {
        load_columns(space->query[t], job->query + row * dk, dk, dk, job->queries - row);
        memset(space->out[t], 0, dv * sizeof(Lanes));
    }
    for (int64_t j = 0, key = 0; j < job->dictionaries; key += job->sizes[j++]) {
        Lanes scale[MAX_TILES];
        score(tiles, space->logits, job->keys + key * dk, job->sizes[j], dk, NULL, space->query);
        for (int64_t t = 0, row = first; t < tiles; t++, row += LANES) {
            if (job->values)
                scale[t] = attend(job, row, j, space->logits[t], space->live + t);
            else
                summarise(job, row, j, space->logits[t], space->live + t);
        }
        if (job->values)
            mix(tiles, space->out, job->values + key * dv, job->sizes[j], dv, space->live, space->logits,
                scale);
    }
    for (int64_t t = 0, row = first; t < tiles && job->values; t++, row += LANES)
        store_columns(space->out[t], job->out + row * dv, dv, dv, job->queries - row);
}

static void lay_out_forward(Forward *pass, Arena *arena) {
    const Job *job = pass->job;
    int64_t size = largest_size(job);
    pass->workspaces = take(arena, job->threads * sizeof(Workspace));
    for (int worker = 0; worker < job->threads; worker++) {
        Workspace space;
        for (int t = 0; t < pass->tiles; t++) {
            space.query[t] = take_lanes(arena, job->key_width);
            space.out[t] = take_lanes(arena, job->value_width);
            space.logits[t] = take_lanes(arena, size);
            space.live[t] = take_live(arena, size);
        }
        if (arena->base) pass->workspaces[worker] = space;
    }
}

static bool forward(const Job *job) {
    Forward pass = {job, block_tiles(job, FORWARD_ROWS), NULL};
    Arena arena = {NULL, 0};
    lay_out_forward(&pass, &arena);
    if (!allocate(&arena)) return false;
    lay_out_forward(&pass, &arena);
    run_tasks(forward_block, &pass, divide_up(job->queries, pass.tiles * LANES), job->threads);
    free(arena.base);
    return true;
}
