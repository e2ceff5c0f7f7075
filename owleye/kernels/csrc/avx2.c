/* The kernels for x86-64 with AVX2 and FMA. */
#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define WIDTH 8
#define ROWS 6 /* 12 of the 16 registers accumulate */
#define MIX_ROWS ROWS
#include "vector.h"

typedef __m256 Mask;
INLINE Floats fused(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }
INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
INLINE Mask below(Floats a, Floats b) { return _mm256_cmp_ps(a, b, _CMP_LT_OQ); }
INLINE Mask fewer(Ints a, Ints b) { return (Mask)(a < b); }
INLINE Mask both(Mask a, Mask b) { return _mm256_and_ps(a, b); }
INLINE bool any(Mask mask) { return _mm256_movemask_ps(mask) != 0; }
INLINE bool all(Mask mask) { return _mm256_movemask_ps(mask) == 0xff; }
INLINE Floats choose(Mask mask, Floats yes, Floats no) { return _mm256_blendv_ps(no, yes, mask); }
INLINE Floats zero_where(Mask mask, Floats a) { return _mm256_andnot_ps(mask, a); }
INLINE Ints tally(Ints counts, Mask mask) { return counts - (Ints)mask; }

#include "backward.h"
#include "forward.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

const Kernels avx2_kernels = {"avx2", forward, backward};
#endif
