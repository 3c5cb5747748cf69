// STREAM's kernels through OpenCL; stream.h explains them.
#include "gpu/opencl/prelude.cl"
#include "workloads/memory/stream.h"

KERNEL(STREAM_THREADS) copy(POINTER(uint4, c), POINTER(uint4, a)) {
    const size_t i = get_global_id(0);
    ADDRESS(c)[i] = ADDRESS(a)[i];
}

KERNEL(STREAM_THREADS) triad(POINTER(uint4, a), POINTER(uint4, b), POINTER(uint4, c)) {
    const size_t i = get_global_id(0);
    ADDRESS(a)[i] = ADDRESS(b)[i] + (uint)STREAM_SCALAR * ADDRESS(c)[i];
}
