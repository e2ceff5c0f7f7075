/* Vector types of WIDTH lanes.
 *
 * Each lane belongs to one query, and no forward operation crosses lanes. So a maximum or a count over
 * keys needs no shuffle, and a query's result does not depend on its neighbours, down to the last bit.
 */
#pragma once

#include "job.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

typedef float Floats __attribute__((vector_size(4 * WIDTH), may_alias));
typedef int32_t Ints __attribute__((vector_size(4 * WIDTH), may_alias));
typedef uint32_t Bits __attribute__((vector_size(4 * WIDTH), may_alias));

/* One number for each query of a tile. Two vectors, so that each broadcast feeds two multiplications. */
#define LANES (2 * WIDTH)
typedef union {
    Floats half[2];
    float lane[LANES];
} Lanes;
#define EACH_HALF UNROLLED for (int h = 0; h < 2; h++)

INLINE Floats splat(float x) { return x - (Floats){0}; }
INLINE Ints splat_int(int32_t x) { return x + (Ints){0}; }
INLINE Lanes filled(float x) { return (Lanes){{splat(x), splat(x)}}; }
INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
