/* What the loops of `arrays` and `statistics` share. Each loop is declared again in the Python file of the
 * same name, which says what it is given. It works on a span of nodes or entries, and Python shares the spans
 * out. */
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    int64_t first, end;
} Span;

#define EACH(at, span) for (int64_t at = (span).first; at < (span).end; at++)
#define EACH_ENTRY(at, starts, list) \
    for (int64_t at = (starts)[list], at##_end = (starts)[(list) + 1]; at < at##_end; at++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define INLINE static inline __attribute__((always_inline))

/* A loop that jumps about in memory asks for what it will need this many entries on, or it would wait each
 * time. */
#define AHEAD 24
#define FETCH(address) __builtin_prefetch(address)

/* Also built for wider vectors, of which the loader picks the best. No sum is reordered, so all round alike.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif
