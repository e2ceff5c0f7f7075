/* The kernels in the compiler's own 128-bit vectors: NEON on ARM, SSE2 on an old x86-64. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WIDTH 4
#ifdef __aarch64__
#include <arm_neon.h>
#define ROWS 8
#else
#define ROWS 4
#endif
#define MIX_ROWS ROWS
#include "vector.h"

typedef Ints Mask;
INLINE Mask below(Floats a, Floats b) { return a < b; }
INLINE Mask fewer(Ints a, Ints b) { return a < b; }
INLINE Mask both(Mask a, Mask b) { return a & b; }
INLINE bool any(Mask mask) { return mask[0] | mask[1] | mask[2] | mask[3]; }
INLINE bool all(Mask mask) { return mask[0] & mask[1] & mask[2] & mask[3]; }
INLINE Floats choose(Mask mask, Floats yes, Floats no) {
    return (Floats)((mask & (Ints)yes) | (~mask & (Ints)no));
}
INLINE Floats zero_where(Mask mask, Floats a) { return (Floats)(~mask & (Ints)a); }
INLINE Ints tally(Ints counts, Mask mask) { return counts - mask; }
#ifdef __aarch64__
INLINE Floats fused(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
INLINE Floats smaller(Floats a, Floats b) { return vminq_f32(a, b); }
INLINE Floats larger(Floats a, Floats b) { return vmaxq_f32(a, b); }
#else
INLINE Floats fused(Floats a, Floats b, Floats c) { return a * b + c; }
INLINE Floats smaller(Floats a, Floats b) { return choose(a < b, a, b); }
INLINE Floats larger(Floats a, Floats b) { return choose(a > b, a, b); }
#endif

#include "backward.h"
#include "forward.h"

const Kernels portable_kernels = {"portable", forward, backward};
