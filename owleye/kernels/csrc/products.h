/* The matrix products. All share one shape of inner loop: ROWS scalars times a tile's two vectors. */
#pragma once

#include "prefetch.h"
#include "tile.h"

#define DEPTH_BLOCK 256 /* columns of a tile that stay in the first-level cache */
#define STRIP 96        /* keys, or columns of values, that every tile of a block uses before the next */
#define WIDE 128        /* a matrix with more columns is prefetched, and mixed from copies of strips */

_Static_assert(STRIP % MIX_ROWS == 0 && MIX_ROWS >= ROWS, "a strip is a whole number of steps");

/* Calls `step` with a constant number of rows, so that its accumulators are registers. */
#define WITH_ROWS(rows, step, ...)                        \
    switch (least(rows, ROWS)) {                          \
        case 1: step(1, __VA_ARGS__); break;              \
        case 2: step(2, __VA_ARGS__); break;              \
        case 3: step(3, __VA_ARGS__); break;              \
        case 4: step(4, __VA_ARGS__); break;              \
        case 5: step(least(5, ROWS), __VA_ARGS__); break; \
        case 6: step(least(6, ROWS), __VA_ARGS__); break; \
        case 7: step(least(7, ROWS), __VA_ARGS__); break; \
        default: step(ROWS, __VA_ARGS__);                 \
    }
#define EACH_ROW UNROLLED for (int r = 0; r < rows; r++)

INLINE void score_rows(const int rows, Lanes *out, const float *matrix, int64_t width, const int32_t *listed,
                       const Lanes *columns, int64_t depth, bool add) {
    Floats sum[ROWS][2];
    const float *row[ROWS];
    EACH_ROW {
        row[r] = matrix + (listed ? listed[r] : r) * width;
        EACH_HALF sum[r][h] = splat(0);
    }
    _Pragma("GCC unroll 2") for (int64_t d = 0; d < depth; d++) {
        Floats column[2] = {columns[d].half[0], columns[d].half[1]};
        EACH_ROW EACH_HALF sum[r][h] = fused(splat(row[r][d]), column[h], sum[r][h]);
    }
    if (add) EACH_ROW EACH_HALF sum[r][h] += out[r].half[h];
    EACH_ROW EACH_HALF out[r].half[h] = sum[r][h];
}

/* out[t][i] = matrix[i] . tile t, for every row i, or for the i-th live one if `live` is given.
 * Forward and backward get the very same logits from it, and so drop the same keys. */
static void score(int tiles, Lanes *const *out, const float *matrix, int64_t size, int64_t width,
                  const Live *live, Lanes *const *columns) {
    bool streams = width > WIDE && (!live || live->count == size);
    for (int64_t start = 0; start < size; start += STRIP)
        for (int64_t d = 0; d < width; d += DEPTH_BLOCK) {
            Prefetch next = {0};
            if (streams)
                next = plan_prefetch(matrix, size, width, start, d, STRIP, DEPTH_BLOCK, tiles * STRIP / ROWS);
            for (int t = 0; t < tiles; t++) {
                int64_t end = least(start + STRIP, live ? live[t].count : size);
                int64_t depth = least(DEPTH_BLOCK, width - d);
                for (int64_t i = start; i < end; i += ROWS) {
                    int64_t rows = end - i;
                    const float *first = matrix + d + (live ? 0 : i * width);
                    const int32_t *listed = live ? live[t].keys + i : NULL;
                    if (streams) prefetch(&next);
                    WITH_ROWS(rows, score_rows, out[t] + i, first, width, listed, columns[t] + d, depth,
                              d > 0);
                }
            }
        }
}

INLINE void mix_columns(const int rows, Lanes *out, const float *matrix, int64_t stride, int64_t first_key,
                        const int32_t *keys, const Lanes *shares, int64_t count, const Lanes *scale) {
    Floats sum[MIX_ROWS][2];
    EACH_ROW EACH_HALF sum[r][h] = splat(0);
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < count; i++) {
        const float *row = matrix + (keys[i] - first_key) * stride;
        Floats share[2] = {shares[i].half[0], shares[i].half[1]};
        EACH_ROW EACH_HALF sum[r][h] = fused(splat(row[r]), share[h], sum[r][h]);
    }
    EACH_ROW EACH_HALF out[r].half[h] = fused(sum[r][h], scale->half[h], out[r].half[h]);
}

/* out[t] += scale[t] * sum over live i of shares[t][i] * matrix[key i]. A key that is live only for
 * another lane adds an exact zero. */
static void mix(int tiles, Lanes *const *out, const float *matrix, int64_t size, int64_t width,
                const Live *live, Lanes *const *shares, const Lanes *scale) {
    float strip[KEY_BLOCK * STRIP] __attribute__((aligned(64)));
    for (int64_t block = 0, first_key = 0; first_key < size; block++, first_key += KEY_BLOCK) {
        int64_t keys = least(KEY_BLOCK, size - first_key), visits = 0;
        for (int t = 0; t < tiles; t++) visits += live[t].starts[block + 1] - live[t].starts[block];
        for (int64_t start = 0; start < width; start += STRIP) {
            const float *source = matrix + first_key * width + start;
            int64_t stride = width, columns = least(STRIP, width - start);
            Prefetch next = {0};
            if (width > WIDE && visits > 2 * keys) { /* far-apart rows evict each other from the cache */
                for (int64_t i = 0; i < keys; i++) {
                    if (columns == STRIP)
                        memcpy(strip + i * STRIP, source + i * width, sizeof(float[STRIP]));
                    else
                        memcpy(strip + i * STRIP, source + i * width, columns * sizeof(float));
                }
                source = strip, stride = STRIP;
                next = plan_prefetch(matrix, size, width, first_key, start, KEY_BLOCK, STRIP,
                                     tiles * STRIP / MIX_ROWS);
            }
            for (int t = 0; t < tiles; t++) {
                int64_t first = live[t].starts[block], count = live[t].starts[block + 1] - first;
                int64_t c = 0;
                for (; columns == STRIP && c < STRIP && count; c += MIX_ROWS) {
                    prefetch(&next);
                    mix_columns(MIX_ROWS, out[t] + start + c, source + c, stride, first_key,
                                live[t].keys + first, shares[t] + first, count, scale + t);
                }
                for (; c < columns && count; c += ROWS) {
                    int64_t rows = columns - c;
                    WITH_ROWS(rows, mix_columns, out[t] + start + c, source + c, stride, first_key,
                              live[t].keys + first, shares[t] + first, count, scale + t);
                }
            }
        }
    }
}

/* Copies a tile's rows into panels of LANES columns for `spread`. What is missing becomes zero. */
static void load_panels(Lanes *panels, const float *rows, int64_t width, int64_t count) {
    for (int64_t c = 0; c < width; c += LANES)
        for (int lane = 0; lane < LANES; lane++) {
            panels[c + lane] = filled(0);
            if (lane < count)
                memcpy(panels + c + lane, rows + lane * width + c, least(LANES, width - c) * sizeof(float));
        }
}

INLINE void spread_vectors(const int rows, const int halves, float *matrix, int64_t width,
                           const int32_t *keys, const Lanes *shares, const Lanes *panel, int64_t columns) {
    Floats sum[ROWS][2];
    EACH_ROW EACH_HALF sum[r][h] = splat(0);
    _Pragma("GCC unroll 2") for (int lane = 0; lane < LANES; lane++) {
        EACH_ROW EACH_HALF if (h < halves)
            sum[r][h] = fused(splat(shares[r].lane[lane]), panel[lane].half[h], sum[r][h]);
    }
    EACH_ROW EACH_HALF if (h < halves) {
        float *target = matrix + keys[r] * width + h * WIDTH;
        if (columns >= (h + 1) * WIDTH) {
            Floats old;
            memcpy(&old, target, sizeof old);
            old += sum[r][h];
            memcpy(target, &old, sizeof old);
        } else {
            Lanes part = {{sum[r][h]}};
            for (int c = 0; c < columns - h * WIDTH; c++) target[c] += part.lane[c];
        }
    }
}

INLINE void spread_rows(const int rows, float *matrix, int64_t width, const int32_t *keys,
                        const Lanes *shares, const Lanes *panels) {
    int64_t c = 0;
    for (; c + LANES <= width; c += LANES)
        spread_vectors(rows, 2, matrix + c, width, keys, shares, panels + c, LANES);
    if (width - c > WIDTH)
        spread_vectors(rows, 2, matrix + c, width, keys, shares, panels + c, width - c);
    else if (width > c)
        spread_vectors(rows, 1, matrix + c, width, keys, shares, panels + c, width - c);
}

/* matrix[key i] += sum over lanes of shares[i][lane] * (that lane's row), for the live keys of a block. */
static void spread(float *matrix, int64_t width, const Live *live, int64_t block, const Lanes *shares,
                   const Lanes *panels) {
    for (int64_t i = live->starts[block], end = live->starts[block + 1]; i < end; i += ROWS) {
        int64_t rows = end - i;
        WITH_ROWS(rows, spread_rows, matrix, width, live->keys + i, shares + i, panels);
    }
}
