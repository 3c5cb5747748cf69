#include "workloads/nbody/kernels.h"
#include "workloads/nbody/reference.h"

/* A Nano ends a kernel after about 5 s. With its slow FP64, this many should take it 0.3 s. */
#define PAIRS_A_LAUNCH 0x1p24

static void *upload(const void *from, size_t size, GpuStream stream, Error *error) {
    void *copy = gpu_alloc(size, error);
    if (!copy || gpu_copy(copy, from, size, stream, error))
        return copy;
    gpu_free(copy);
    return NULL;
}

static bool launch_all(Task *task, ReferencePairs all, GpuStream stream, Error *error) {
    const int at_once = (int)ceil(PAIRS_A_LAUNCH / all.target_count);
    for (int first = 0; first < all.source_count; first += at_once) {
        ReferencePairs part = all;
        part.sources += first;
        part.source_count = (int)fmin(at_once, all.source_count - first);
        nbody_launch_reference(&part, stream);
        if (!gpu_launched("nbody", error) || !gpu_wait_for_stream(stream, error))
            return false;
        task->progress(task, 1);
    }
    return true;
}

bool reference_add_on_gpu(Task *task, ReferencePairs pairs, Error *error) {
    GpuStream stream = task->gpu->streams[0];
    const size_t targets_size = (size_t)pairs.target_count * sizeof *pairs.targets;
    const size_t sources_size = (size_t)pairs.source_count * sizeof *pairs.sources;
    const size_t sums_size = (size_t)pairs.target_count * sizeof *pairs.sums;
    ReferencePairs copy = pairs;
    void *targets = NULL, *sources = NULL, *sums = NULL;
    const bool ok = (copy.targets = targets = upload(pairs.targets, targets_size, stream, error)) &&
                    (copy.sources = sources = upload(pairs.sources, sources_size, stream, error)) &&
                    (copy.sums = sums = upload(pairs.sums, sums_size, stream, error)) &&
                    launch_all(task, copy, stream, error) &&
                    gpu_copy(pairs.sums, sums, sums_size, stream, error) &&
                    gpu_wait_for_stream(stream, error);
    gpu_free(targets);
    gpu_free(sources);
    gpu_free(sums);
    return ok;
}
