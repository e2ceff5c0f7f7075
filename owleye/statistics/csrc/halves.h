/* Half precision by its bits, which every compiler can turn into vector instructions. */
#include "../../arrays/csrc/loops.h"

typedef uint16_t Half;

INLINE float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE int is_missing(Half half) { return (half & 0x7FFF) > 0x7C00; }

/* NaN becomes 0. No view is infinite. */
INLINE float widened(Half half) {
    uint32_t size = half & 0x7FFF, normal = (size << 13) + (112 << 23),
             tiny = bits_of((int32_t)size * 0x1p-24f);
    uint32_t small = -(uint32_t)(size < 0x400);
    return float_of(((tiny & small) | (normal & ~small) | (uint32_t)(half & 0x8000) << 16) &
                    -(uint32_t)!is_missing(half));
}

/* To the nearest, and on a tie the even one. The value must be within range. */
INLINE Half narrowed(float value) {
    uint32_t size = bits_of(value) & 0x7FFFFFFF, small = -(uint32_t)(size < 113 << 23);
    /* Adding a half leaves just the bits that a tiny value keeps. */
    uint32_t tiny = bits_of(float_of(size) + 0.5f) - bits_of(0.5f),
             normal = (size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
    return (Half)((tiny & small) | (normal & ~small) | (bits_of(value) >> 16 & 0x8000));
}
