/* A tile is LANES queries. This is its working memory, and the way rows get in and out of it. */
#pragma once

#define KEY_BLOCK 128 /* sums over keys are taken in blocks of this many, for the cache and for accuracy */
#define MAX_TILES 16  /* tiles that a thread takes through the keys together */

/* The keys of one dictionary that have a weight in any lane. Later steps visit these alone. */
typedef struct {
    int32_t *keys;   /* ascending */
    int32_t *starts; /* where each block of KEY_BLOCK keys starts in `keys`; one more ends the last */
    int32_t count;
} Live;

/* Hands out pieces of one allocation. With a NULL base it only adds up their sizes. */
typedef struct {
    char *base;
    size_t used;
} Arena;

static void *take(Arena *arena, size_t bytes) {
    void *piece = arena->base ? arena->base + arena->used : NULL;
    arena->used += (bytes + 127) / 128 * 128;
    return piece;
}

static Lanes *take_lanes(Arena *arena, int64_t count) { return take(arena, count * sizeof(Lanes)); }

static Live take_live(Arena *arena, int64_t size) {
    int32_t *keys = take(arena, size * sizeof(int32_t));
    return (Live){keys, take(arena, (divide_up(size, KEY_BLOCK) + 1) * sizeof(int32_t)), 0};
}

/* Turns the measured arena into a real one. The caller frees `base`. */
static bool allocate(Arena *arena) {
    *arena = (Arena){aligned_alloc(128, arena->used), 0};
    return arena->base;
}

static int64_t largest_size(const Job *job) {
    int64_t size = 0;
    for (int64_t j = 0; j < job->dictionaries; j++) size = most(size, job->sizes[j]);
    return size;
}

/* Tiles in a block: enough to pay for fetching the keys, but no more than leaves every thread work. */
static int block_tiles(const Job *job, int64_t wide_rows) {
    int64_t width = job->key_width + job->value_width, size = largest_size(job);
    int64_t rows = width > 256 ? wide_rows : width * size > 16384 ? 32 : 1;
    rows = least(rows, (1 << 20) / size); /* 4 MB of logits */
    return most(1, least(least(rows, job->queries / job->threads) / LANES, MAX_TILES));
}

/* Transposes `width` columns of `count` rows into a tile. Spare lanes repeat the last row. */
static void load_columns(Lanes *columns, const float *rows, int64_t stride, int64_t width, int64_t count) {
    for (int64_t start = 0; start < width; start += 64)
        for (int lane = 0; lane < LANES; lane++) {
            const float *row = rows + least(lane, count - 1) * stride;
            for (int64_t c = start, end = least(width, start + 64); c < end; c++)
                columns[c].lane[lane] = row[c];
        }
}

static void store_columns(const Lanes *columns, float *rows, int64_t stride, int64_t width, int64_t count) {
    for (int64_t start = 0; start < width; start += 64)
        for (int lane = 0; lane < least(LANES, count); lane++)
            for (int64_t c = start, end = least(width, start + 64); c < end; c++)
                rows[lane * stride + c] = columns[c].lane[lane];
}

/* One dictionary's column of an [N, m] array, for the tile that starts at `row`. */
INLINE Lanes load_entry(const Job *job, const float *array, int64_t row, int64_t dictionary) {
    Lanes entry;
    load_columns(&entry, array + row * job->dictionaries + dictionary, job->dictionaries, 1,
                 job->queries - row);
    return entry;
}

INLINE void store_entry(const Job *job, float *array, int64_t row, int64_t dictionary, Lanes entry) {
    store_columns(&entry, array + row * job->dictionaries + dictionary, job->dictionaries, 1,
                  job->queries - row);
}
