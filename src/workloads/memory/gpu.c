#include "base/memory.h"
#include "workloads/memory/arrays.h"
#include "workloads/memory/backend.h"
#include "workloads/memory/gpu_kernels.h"

#include <stdlib.h>

/* Elements for one launch: at most 0.2 s on a Nano, whose watchdog ends a kernel after 5 s. */
enum { PIECE = 1 << 27 };

static const StreamKernels *const tables[GPU_APIS] = {
    [GPU_CUDA] = IF_CUDA(&stream_cuda), [GPU_OPENCL] = &stream_opencl};

typedef struct {
    const Gpu *gpu;
    int64_t length;
    GpuArray a, b, c;
    StreamArrays staged; /* the host makes and checks the data, a part at a time */
} State;

static GpuPointer at(const GpuArray *array, int64_t element) {
    return gpu_advance(array->device, (size_t)element * sizeof(uint32_t));
}

static Range part_from(const State *state, int64_t begin, int64_t most) {
    return range_start((Range){begin, state->length}, most);
}

static bool run_on(const State *state, StreamKernel kernel, Range elements, Error *error) {
    const Gpu *gpu = state->gpu;
    const StreamKernels *kernels = tables[gpu->info.api];
    const GpuPointer a = at(&state->a, elements.begin), b = at(&state->b, elements.begin),
                     c = at(&state->c, elements.begin);
    const int64_t count = range_length(elements);
    return kernel == STREAM_COPY ? kernels->copy(gpu, c, a, count, gpu->streams[0], error)
                                 : kernels->triad(gpu, a, b, c, count, gpu->streams[0], error);
}

static bool fill(const State *state, Error *error) {
    const Gpu *gpu = state->gpu;
    for (int64_t begin = 0; begin < state->length; begin += STREAM_STAGED) {
        const Range part = part_from(state, begin, STREAM_STAGED);
        const size_t bytes = (size_t)range_length(part) * sizeof(uint32_t);
        stream_fill(state->staged, part);
        if (!gpu_write(gpu, at(&state->a, begin), state->staged.a, bytes, gpu->streams[0], error) ||
            !gpu_write(gpu, at(&state->b, begin), state->staged.b, bytes, gpu->streams[0], error) ||
            !gpu_write(gpu, at(&state->c, begin), state->staged.c, bytes, gpu->streams[0], error))
            return false;
    }
    return true;
}

/* Runs each kernel on zeros, before the arrays are filled. */
static bool load_kernels(const State *state, Error *error) {
    const Gpu *gpu = state->gpu;
    const size_t bytes = STREAM_UNIT * sizeof(uint32_t);
    const Range first = {0, STREAM_UNIT};
    return gpu->calls->fill(state->a.device, 0, bytes, gpu->streams[0], error) &&
           gpu->calls->fill(state->b.device, 0, bytes, gpu->streams[0], error) &&
           run_on(state, STREAM_COPY, first, error) && run_on(state, STREAM_TRIAD, first, error);
}

static void destroy(void *opaque) {
    State *state = opaque;
    gpu_array_destroy(state->gpu, &state->a);
    gpu_array_destroy(state->gpu, &state->b);
    gpu_array_destroy(state->gpu, &state->c);
    stream_free(&state->staged);
    free(state);
}

static void *create(const Task *task, int64_t length, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    const size_t bytes = (size_t)length * sizeof(uint32_t);
    state->gpu = task->gpu;
    state->length = length;
    if (stream_allocate(&state->staged, STREAM_STAGED, error) &&
        gpu_array_create(task->gpu, &state->a, bytes, GPU_ON_DEVICE, error) &&
        gpu_array_create(task->gpu, &state->b, bytes, GPU_ON_DEVICE, error) &&
        gpu_array_create(task->gpu, &state->c, bytes, GPU_ON_DEVICE, error) &&
        load_kernels(state, error) && fill(state, error))
        return state;
    destroy(state);
    return NULL;
}

static bool run(void *opaque, StreamKernel kernel, Error *error) {
    const State *state = opaque;
    for (int64_t begin = 0; begin < state->length; begin += PIECE)
        if (!run_on(state, kernel, part_from(state, begin, PIECE), error))
            return false;
    return state->gpu->calls->wait_for_stream(state->gpu->streams[0], error);
}

static bool count_wrong(void *opaque, int64_t passes, int64_t *wrong, Error *error) {
    const State *state = opaque;
    const Gpu *gpu = state->gpu;
    *wrong = 0;
    for (int64_t begin = 0; begin < state->length; begin += STREAM_STAGED) {
        const Range part = part_from(state, begin, STREAM_STAGED);
        const size_t bytes = (size_t)range_length(part) * sizeof(uint32_t);
        if (!gpu_read(gpu, state->staged.a, at(&state->a, begin), bytes, gpu->streams[0], error) ||
            !gpu_read(gpu, state->staged.c, at(&state->c, begin), bytes, gpu->streams[0], error))
            return false;
        *wrong += stream_count_wrong(state->staged, part, passes);
    }
    return true;
}

const StreamBackend stream_gpu = {create, run, count_wrong, destroy};
