/* One call into the CPU kernels. Arrays are contiguous float32, and Python has checked their shapes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t queries, key_width, value_width, dictionaries; /* N, dk, dv, m */
    const int64_t *sizes, *cuts;                           /* [m] */
    double temperature;
    int threads;
    const float *query, *keys;

    /* Attention. `values` is NULL in a summary, and `threshold` if no backward pass will follow. */
    const float *values, *weights, *grad_out;
    float *out, *threshold, *grad_values, *grad_weights;

    /* Summary: the largest logit, and by how much the log-sum-exp exceeds it. [N, m] each. */
    float *peak, *excess;
    const float *grad_peak, *grad_excess;

    float *grad_query, *grad_keys; /* `grad_keys` and `grad_values` arrive as zeros */
} Job;

/* The kernels as compiled for one instruction set. They return false if memory runs out. */
typedef struct {
    const char *name;
    bool (*forward)(const Job *);
    bool (*backward)(const Job *);
} Kernels;

extern const Kernels avx512_kernels, avx2_kernels, portable_kernels;

/* Runs task(context, item, worker) once for each item. No two threads share a worker < threads. */
typedef void Task(const void *context, int64_t item, int worker);
void run_tasks(Task *task, const void *context, int64_t items, int threads);
