/* N-body's kernels under one driver; tiles.h has the scheme. */
#pragma once

#include "gpu/device.h"
#include "workloads/nbody/arrays.h"
#include "workloads/range.h"

/* What they work on. */
typedef struct {
    const Gpu *gpu;
    const NbodyShape *shape;
    GpuArray arrays[NBODY_ARRAYS];
} NbodyGpu;

/* ReferencePairs (reference_sum.h) in device memory. */
typedef struct {
    GpuPointer targets, sources, sums;
    int target_count, source_count;
    double softening_squared;
} GpuReferencePairs;

/* Each queues its work on the stream; backend.h says what that is. A first call may compile. */
typedef struct {
    bool (*blocks)(const NbodyGpu *on, NbodyLaw law, Batch batch, GpuPointer slots,
                   GpuStream stream, Error *error);
    bool (*gather)(const NbodyGpu *on, Batch batch, GpuPointer slots, GpuStream stream,
                   Error *error);
    bool (*deliver)(const NbodyGpu *on, Delivery delivery, GpuStream stream, Error *error);
    bool (*load)(const NbodyGpu *on, Range bodies, bool masses, GpuStream stream, Error *error);
    bool (*move)(const NbodyGpu *on, const NbodyMove *move, GpuStream stream, Error *error);
    /* Optional, and together: allocates the step buffer, and says how many evaluations it holds. */
    bool (*prepare_fusing)(NbodyGpu *on, int *most_fused, Error *error);
    bool (*fuse)(const NbodyGpu *on, const NbodyFusedSteps *fused, GpuStream stream, Error *error);
    /* Needs FP64. */
    bool (*reference)(const Gpu *gpu, const GpuReferencePairs *pairs, GpuStream stream,
                      Error *error);
} NbodyKernels;

extern const NbodyKernels nbody_cuda, nbody_opencl;

static inline const NbodyKernels *nbody_kernels(const Gpu *gpu) {
    static const NbodyKernels *const tables[GPU_APIS] = {
        [GPU_CUDA] = IF_CUDA(&nbody_cuda), [GPU_OPENCL] = &nbody_opencl};
    return tables[gpu->info.api];
}
