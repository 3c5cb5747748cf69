#include "base/memory.h"
#include "workloads/pi/backend.h"
#include "workloads/pi/gpu_kernels.h"

#include <math.h>
#include <stdlib.h>

/* Enough warps to keep a multiprocessor's arithmetic units busy. */
enum { BLOCKS_PER_MULTIPROCESSOR = 4 };

static const PiKernels *const tables[GPU_APIS] = {
    [GPU_CUDA] = IF_CUDA(&pi_cuda), [GPU_OPENCL] = &pi_opencl};

typedef struct {
    const Gpu *gpu;
    int blocks;     /* for each stream */
    GpuArray parts; /* a PiSum for each block */
} State;

static void destroy(void *opaque) {
    State *state = opaque;
    gpu_array_destroy(state->gpu, &state->parts);
    free(state);
}

static void *create(const Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    state->gpu = task->gpu;
    state->blocks = BLOCKS_PER_MULTIPROCESSOR * task->gpu->info.multiprocessors;
    size_t parts = (size_t)task->gpu->stream_count * (size_t)state->blocks;
    if (gpu_array_create(task->gpu, &state->parts, parts * sizeof(PiSum), GPU_SHARED, error))
        return state;
    destroy(state);
    return NULL;
}

static bool sum_terms(void *opaque, PiMethod method, Range terms, PiSum *sum, Error *error) {
    const State *state = opaque;
    const Gpu *gpu = state->gpu;
    const size_t each = (size_t)state->blocks * sizeof(PiSum);
    for (int i = 0; i < gpu->stream_count; i++)
        if (!tables[gpu->info.api]->sum(gpu, method, pi_part(terms, i, gpu->stream_count),
                                        gpu_advance(state->parts.device, i * each), state->blocks,
                                        gpu->streams[i], error) ||
            !gpu_array_download(gpu, &state->parts, i * each, each, gpu->streams[i], error))
            return false;
    if (!gpu->calls->wait(gpu, error))
        return false;
    PiSum *parts = (PiSum *)state->parts.host;
    *sum = (PiSum){0, 0};
    for (int i = 0; i < gpu->stream_count * state->blocks; i++) {
        *sum = pi_join(*sum, parts[i]);
        parts[i].high = NAN; /* so that it cannot pass for the next launch's */
    }
    return true;
}

const PiBackend pi_gpu = {.create = create, .sum = sum_terms, .destroy = destroy};
