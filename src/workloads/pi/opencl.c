#include "gpu/opencl/program.h"
#include "workloads/pi/gpu_kernels.h"

#include <stdio.h>

/* CHAINS is the groups that a thread sums between two compensated additions. */
enum { THREADS = 256, CHAINS = 8 };

extern const char pi_kernels_cl[];

static bool sum(const Gpu *gpu, PiMethod method, Range terms, GpuPointer parts, int blocks,
                GpuStream stream, Error *error) {
    OpenclProgram program = {.source = pi_kernels_cl};
    snprintf(program.options, sizeof program.options, "-DTHREADS=%d -DCHAINS=%d", THREADS, CHAINS);
    const Range grouped = pi_grouped(terms, CHAINS * (int64_t)PI_GROUP_TERMS);
    if (method == PI_PLAIN)
        return opencl_launch(gpu, &program, (OpenclLaunch){"sum_plain", blocks, THREADS},
                             OPENCL_ARGUMENTS(OPENCL_FROM(terms.begin), OPENCL_FROM(terms.end),
                                              OPENCL_POINTER(parts)),
                             stream, error);
    return opencl_launch(gpu, &program, (OpenclLaunch){"sum_merged", blocks, THREADS},
                         OPENCL_ARGUMENTS(OPENCL_FROM(terms.begin), OPENCL_FROM(terms.end),
                                          OPENCL_FROM(grouped.begin), OPENCL_FROM(grouped.end),
                                          OPENCL_POINTER(parts)),
                         stream, error);
}

const PiKernels pi_opencl = {.sum = sum};
