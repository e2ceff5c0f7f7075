/* Shares work out among threads, an item at a time, so that a slow core holds nobody up. */
#include <stdatomic.h>

#include "job.h"

typedef struct {
    Task *task;
    const void *context;
    int64_t items;
    atomic_llong next_item;
    atomic_int next_worker;
} Queue;

static void *drain(void *shared) {
    Queue *queue = shared;
    int worker = atomic_fetch_add(&queue->next_worker, 1);
    for (int64_t item; (item = atomic_fetch_add(&queue->next_item, 1)) < queue->items;)
        queue->task(queue->context, item, worker);
    return 0;
}

#ifdef _OPENMP
/* These are PyTorch's own threads. They spin between operations, so a second pool would fight them. */
static void drain_together(Queue *queue, int threads) {
#pragma omp parallel num_threads(threads)
    drain(queue);
}
#else
#include <pthread.h>

static void drain_together(Queue *queue, int threads) {
    pthread_t others[threads];
    int started = 0;
    while (started < threads - 1 && started < queue->items - 1 &&
           !pthread_create(&others[started], 0, drain, queue))
        started++;
    drain(queue);
    while (started) pthread_join(others[--started], 0);
}
#endif

void run_tasks(Task *task, const void *context, int64_t items, int threads) {
    Queue queue = {task, context, items, 0, 0};
    if (threads > 1 && items > 1)
        drain_together(&queue, threads);
    else
        drain(&queue);
}
