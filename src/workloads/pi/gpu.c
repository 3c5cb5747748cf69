#include "base/memory.h"
#include "workloads/pi/backend.h"
#include "workloads/pi/kernels.h"

#include <math.h>
#include <stdlib.h>

/* Enough warps to keep a multiprocessor's arithmetic units busy. */
enum { BLOCKS_PER_MULTIPROCESSOR = 4 };

typedef struct {
    const Gpu *gpu;
    int blocks;   /* for each stream */
    PiSum *parts; /* pinned, so that the kernels write them to the host with no copy to wait for */
} State;

static void destroy(void *opaque) {
    State *state = opaque;
    gpu_free_pinned(state->parts);
    free(state);
}

static void *create(const Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    state->gpu = task->gpu;
    state->blocks = BLOCKS_PER_MULTIPROCESSOR * task->gpu->info.multiprocessors;
    size_t parts = (size_t)task->gpu->stream_count * (size_t)state->blocks;
    if ((state->parts = gpu_alloc_pinned(parts * sizeof(PiSum), error)))
        return state;
    destroy(state);
    return NULL;
}

static bool sum_terms(void *opaque, PiMethod method, Range terms, PiSum *sum, Error *error) {
    const State *state = opaque;
    int streams = state->gpu->stream_count;
    for (int i = 0; i < streams; i++)
        pi_launch(method, pi_part(terms, i, streams), state->parts + i * state->blocks,
                  state->blocks, state->gpu->streams[i]);
    if (!gpu_launched("pi", error) || !gpu_wait(error))
        return false;
    *sum = (PiSum){0, 0};
    for (int i = 0; i < streams * state->blocks; i++) {
        *sum = pi_join(*sum, state->parts[i]);
        state->parts[i].high = NAN; /* so that it cannot pass for the next launch's */
    }
    return true;
}

const PiBackend pi_gpu = {.create = create, .sum = sum_terms, .destroy = destroy};
