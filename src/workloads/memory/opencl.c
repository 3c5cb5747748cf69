#include "gpu/opencl/program.h"
#include "workloads/memory/gpu_kernels.h"

extern const char memory_kernels_cl[];

static const OpenclProgram program = {.source = memory_kernels_cl};

static bool copy(const Gpu *gpu, GpuPointer c, GpuPointer a, int64_t count, GpuStream stream,
                 Error *error) {
    return opencl_launch(gpu, &program,
                         (OpenclLaunch){"copy", count / STREAM_BLOCK, STREAM_THREADS},
                         OPENCL_ARGUMENTS(OPENCL_POINTER(c), OPENCL_POINTER(a)), stream, error);
}

static bool triad(const Gpu *gpu, GpuPointer a, GpuPointer b, GpuPointer c, int64_t count,
                  GpuStream stream, Error *error) {
    return opencl_launch(
        gpu, &program, (OpenclLaunch){"triad", count / STREAM_BLOCK, STREAM_THREADS},
        OPENCL_ARGUMENTS(OPENCL_POINTER(a), OPENCL_POINTER(b), OPENCL_POINTER(c)), stream, error);
}

const StreamKernels stream_opencl = {copy, triad};
