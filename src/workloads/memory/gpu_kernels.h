/* STREAM's kernels under one driver. */
#pragma once

#include "gpu/device.h"
#include "workloads/memory/stream.h"

/* Each queues a kernel on `count` elements, a multiple of STREAM_UNIT. The first call may compile
 * it. */
typedef struct {
    bool (*copy)(const Gpu *gpu, GpuPointer c, GpuPointer a, int64_t count, GpuStream stream,
                 Error *error);
    bool (*triad)(const Gpu *gpu, GpuPointer a, GpuPointer b, GpuPointer c, int64_t count,
                  GpuStream stream, Error *error);
} StreamKernels;

extern const StreamKernels stream_cuda, stream_opencl;
