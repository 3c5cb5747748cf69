// STREAM's kernels; stream.h explains them.
#include <math.h>
#include <stdint.h>

extern "C" {
#include "gpu/cuda/cuda.h"
#include "workloads/memory/gpu_kernels.h"
}

namespace {

__global__ void __launch_bounds__(STREAM_THREADS) copy_kernel(uint4 *c, const uint4 *a) {
    const unsigned i = blockIdx.x * STREAM_THREADS + threadIdx.x;
    c[i] = a[i];
}

__global__ void __launch_bounds__(STREAM_THREADS)
    triad_kernel(uint4 *a, const uint4 *b, const uint4 *c) {
    const unsigned i = blockIdx.x * STREAM_THREADS + threadIdx.x, scalar = STREAM_SCALAR;
    const uint4 p = b[i], q = c[i];
    a[i] = {p.x + scalar * q.x, p.y + scalar * q.y, p.z + scalar * q.z, p.w + scalar * q.w};
}

uint4 *vectors(GpuPointer pointer) {
    return static_cast<uint4 *>(cuda_address(pointer));
}

bool copy(const Gpu *, GpuPointer c, GpuPointer a, int64_t count, GpuStream stream, Error *error) {
    const unsigned blocks = unsigned(count / STREAM_BLOCK);
    copy_kernel<<<blocks, STREAM_THREADS, 0, cuda_stream(stream)>>>(vectors(c), vectors(a));
    return cuda_launched("copy", error);
}

bool triad(const Gpu *, GpuPointer a, GpuPointer b, GpuPointer c, int64_t count, GpuStream stream,
           Error *error) {
    const unsigned blocks = unsigned(count / STREAM_BLOCK);
    triad_kernel<<<blocks, STREAM_THREADS, 0, cuda_stream(stream)>>>(vectors(a), vectors(b),
                                                                     vectors(c));
    return cuda_launched("triad", error);
}

} // namespace

const StreamKernels stream_cuda = {copy, triad};
