/* pi's kernels under one driver. */
#pragma once

#include "gpu/device.h"
#include "workloads/pi/series.h"

typedef struct {
    /* Queues a kernel of so many thread blocks. Each leaves its part of the sum in parts[block].
     * The first call may compile it. */
    bool (*sum)(const Gpu *gpu, PiMethod method, Range terms, GpuPointer parts, int blocks,
                GpuStream stream, Error *error);
} PiKernels;

extern const PiKernels pi_cuda, pi_opencl;
