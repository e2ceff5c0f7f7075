/* The kernels for x86-64 with AVX-512F. */
#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f"))), apply_to = function)
#else
#pragma GCC target("avx512f")
#endif

#define WIDTH 16
#define ROWS 8 /* more would run out of registers for the rows' addresses */
#define MIX_ROWS 12 /* a mixture reads its scalars from one address */
#include "vector.h"

typedef __mmask16 Mask;
INLINE Floats fused(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Floats smaller(Floats a, Floats b) { return _mm512_min_ps(a, b); }
INLINE Floats larger(Floats a, Floats b) { return _mm512_max_ps(a, b); }
INLINE Mask below(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
INLINE Mask fewer(Ints a, Ints b) { return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b); }
INLINE Mask both(Mask a, Mask b) { return a & b; }
INLINE bool any(Mask mask) { return mask != 0; }
INLINE bool all(Mask mask) { return mask == 0xffff; }
INLINE Floats choose(Mask mask, Floats yes, Floats no) { return _mm512_mask_blend_ps(mask, no, yes); }
INLINE Floats zero_where(Mask mask, Floats a) { return _mm512_maskz_mov_ps((Mask)~mask, a); }
INLINE Ints tally(Ints counts, Mask mask) {
    return (Ints)_mm512_mask_add_epi32((__m512i)counts, mask, (__m512i)counts, _mm512_set1_epi32(1));
}

#include "backward.h"
#include "forward.h"

#ifdef __clang__
#pragma clang attribute pop
#endif

const Kernels avx512_kernels = {"avx512", forward, backward};
#endif
