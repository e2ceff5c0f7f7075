/* For a small cut, a sorting network keeps the smallest logits. Its time does not depend on the data. */
#pragma once

#define NETWORK 16

INLINE void exchange(Floats *low, Floats *high) {
    Floats a = *low, b = *high;
    *low = smaller(a, b), *high = larger(a, b);
}

/* Batcher's odd-even merge sort. The loops unroll to 63 exchanges. */
INLINE void sort(Floats x[NETWORK]) {
    UNROLLED for (int level = 0; level < 4; level++)
        UNROLLED for (int step = level; step >= 0; step--)
            UNROLLED for (int i = 0; i < NETWORK; i++) {
                int run = 1 << level, gap = 1 << step;
                bool leads = gap == run ? !(i & gap) : i & gap;
                if (leads && i / (2 * run) == (i + gap) / (2 * run)) exchange(x + i, x + i + gap);
            }
}

/* Leaves the smaller half of two sorted runs in `kept`, sorted. */
INLINE void merge(Floats kept[NETWORK], const Floats fresh[NETWORK]) {
    UNROLLED for (int i = 0; i < NETWORK; i++) kept[i] = smaller(kept[i], fresh[NETWORK - 1 - i]);
    UNROLLED for (int step = 3; step >= 0; step--)
        UNROLLED for (int i = 0; i < NETWORK; i++)
            if (!(i & 1 << step)) exchange(kept + i, kept + i + (1 << step));
}

/* The (rank + 1)-th smallest logit in each lane of one half of a tile, for rank < NETWORK. */
static Floats nth_smallest(const Lanes *logits, int h, int64_t size, int rank) {
    Floats kept[NETWORK], fresh[NETWORK], result[NETWORK];
    int64_t first = (size - 1) % NETWORK + 1;
    UNROLLED for (int i = 0; i < NETWORK; i++) kept[i] = i < first ? logits[i].half[h] : splat(INFINITY);
    sort(kept);
    for (int64_t start = first; start < size; start += NETWORK) {
        UNROLLED for (int i = 0; i < NETWORK; i++) fresh[i] = logits[start + i].half[h];
        sort(fresh);
        merge(kept, fresh);
    }
    UNROLLED for (int i = 0; i < NETWORK; i++) result[i] = kept[i];
    return result[rank];
}
