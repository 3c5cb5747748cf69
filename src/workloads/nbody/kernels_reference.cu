// The check's plain sums. A thread block is one warp and owns one target; its lanes take the
// sources in turn.
#include <math.h>
#include <stdint.h>

extern "C" {
#include "workloads/nbody/cuda.h"
}

namespace {

constexpr int WARP = 32;

__device__ double sum_over_warp(double value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

__global__ void __launch_bounds__(WARP) reference_kernel(ReferencePairs pairs) {
    const ReferencePoint target = pairs.targets[blockIdx.x];
    ReferenceSum own = {}, total = pairs.sums[blockIdx.x];
    for (int i = threadIdx.x; i < pairs.source_count; i += WARP)
        reference_add_pull(&own, &target, &pairs.sources[i], pairs.softening_squared);
    for (int axis = 0; axis < 3; axis++)
        reference_add(&total, axis, sum_over_warp(own.force[axis]));
    total.magnitude += sum_over_warp(own.magnitude);
    if (threadIdx.x == 0)
        pairs.sums[blockIdx.x] = total;
}

} // namespace

void nbody_launch_reference(const ReferencePairs *pairs, CudaStream stream) {
    reference_kernel<<<pairs->target_count, WARP, 0, stream>>>(*pairs);
}
