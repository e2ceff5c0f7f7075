/* Fetches the next piece of a wide matrix while the present one is multiplied. The rows of a piece lie a
 * page or so apart, and the processor's own prefetcher does not follow such strides. */
#pragma once

#define LINE_FLOATS 16

typedef struct {
    const float *row;
    int64_t stride, columns, rows;
    int64_t rows_per_step; /* all at once would fill the queue of misses, and stall the products */
} Prefetch;

/* Pieces of `rows` x `columns` are visited left to right, then downwards. This plans to fetch, in `steps`
 * steps, the one after the piece at (row, column). */
INLINE Prefetch plan_prefetch(const float *matrix, int64_t size, int64_t width, int64_t row, int64_t column,
                              int64_t rows, int64_t columns, int64_t steps) {
    column += columns;
    if (column >= width) row += rows, column = 0;
    if (row >= size) return (Prefetch){0};
    return (Prefetch){matrix + row * width + column, width, least(columns, width - column),
                      least(rows, size - row), divide_up(rows, steps)};
}

INLINE void prefetch(Prefetch *next) {
    for (int64_t i = 0; i < least(next->rows_per_step, next->rows); i++)
        for (int64_t c = 0; c < next->columns; c += LINE_FLOATS)
            __builtin_prefetch(next->row + i * next->stride + c);
    next->rows -= next->rows_per_step;
    if (next->rows > 0) next->row += next->rows_per_step * next->stride;
}
