#include "workloads/nbody/gpu_kernels.h"
#include "workloads/nbody/reference.h"

/* A Nano ends a kernel after about 5 s. With its slow FP64, this many should take it 0.3 s. */
#define PAIRS_A_LAUNCH 0x1p24

static bool upload(const Gpu *gpu, GpuArray *array, const void *from, size_t size, Error *error) {
    return gpu_array_create(gpu, array, size, GPU_ON_DEVICE, error) &&
           gpu_write(gpu, array->device, from, size, gpu->streams[0], error);
}

static bool launch_all(Task *task, GpuReferencePairs all, Error *error) {
    const Gpu *gpu = task->gpu;
    const int at_once = (int)ceil(PAIRS_A_LAUNCH / all.target_count);
    for (int first = 0; first < all.source_count; first += at_once) {
        GpuReferencePairs part = all;
        part.sources = gpu_advance(all.sources, (size_t)first * sizeof(ReferencePoint));
        part.source_count = (int)fmin(at_once, all.source_count - first);
        if (!nbody_kernels(gpu)->reference(gpu, &part, gpu->streams[0], error) ||
            !gpu->calls->wait_for_stream(gpu->streams[0], error))
            return false;
        task->progress(task, 0);
    }
    return true;
}

bool reference_add_on_gpu(Task *task, ReferencePairs pairs, Error *error) {
    const Gpu *gpu = task->gpu;
    const size_t targets_size = (size_t)pairs.target_count * sizeof *pairs.targets;
    const size_t sources_size = (size_t)pairs.source_count * sizeof *pairs.sources;
    const size_t sums_size = (size_t)pairs.target_count * sizeof *pairs.sums;
    GpuArray targets = {.host = NULL}, sources = targets, sums = targets;
    const bool ok = upload(gpu, &targets, pairs.targets, targets_size, error) &&
                    upload(gpu, &sources, pairs.sources, sources_size, error) &&
                    upload(gpu, &sums, pairs.sums, sums_size, error) &&
                    launch_all(task,
                               (GpuReferencePairs){targets.device, sources.device, sums.device,
                                                   pairs.target_count, pairs.source_count,
                                                   pairs.softening_squared},
                               error) &&
                    gpu_read(gpu, pairs.sums, sums.device, sums_size, gpu->streams[0], error);
    gpu_array_destroy(gpu, &targets);
    gpu_array_destroy(gpu, &sources);
    gpu_array_destroy(gpu, &sums);
    return ok;
}
