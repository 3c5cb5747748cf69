// Both methods on the GPU; series.h explains them. Each thread keeps a sum of its own, whose values
// have one sign and shrink.
#include <math.h>
#include <stdint.h>

extern "C" {
#include "gpu/cuda/cuda.h"
#include "workloads/pi/gpu_kernels.h"
}

namespace {

constexpr int WARP = 32, THREADS = 256;
constexpr int CHAINS = 8; // groups that a thread sums between two compensated additions
constexpr int STEP = CHAINS * PI_GROUP_TERMS;

__device__ PiSum add_smaller(PiSum sum, double value) {
    const double high = sum.high + value;
    return {high, sum.low + (value - (high - sum.high))};
}

__device__ PiSum sum_over_warp(PiSum sum) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum = pi_join(sum, {__shfl_down_sync(~0u, sum.high, distance),
                            __shfl_down_sync(~0u, sum.low, distance)});
    return sum;
}

__device__ void store_block_sum(PiSum sum, PiSum *parts) {
    __shared__ PiSum warps[THREADS / WARP];
    sum = sum_over_warp(sum);
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < THREADS / WARP; warp++)
            sum = pi_join(sum, warps[warp]);
        parts[blockIdx.x] = sum;
    }
}

// Thread t of T takes terms t, t + T, ... As T is even, they share a numerator.
__global__ void __launch_bounds__(THREADS) plain_kernel(Range terms, PiSum *parts) {
    const int64_t thread = blockIdx.x * THREADS + threadIdx.x, threads = gridDim.x * THREADS;
    const double numerator = pi_numerator(terms.begin + thread), stride = 2.0 * threads;
    double denominator = pi_denominator(terms.begin + thread);
    PiSum sum = {0, 0};
    for (int64_t k = terms.begin + thread; k < terms.end; k += threads, denominator += stride)
        sum = add_smaller(sum, numerator / denominator);
    store_block_sum(sum, parts);
}

// The hardware's estimate has 20 bits, and one cubic step gives 60. That takes half the work of a
// division, which must round correctly and allow for extreme values.
__device__ double reciprocal(double x) {
    double estimate;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const double error = fma(-x, estimate, 1.0);
    return fma(estimate, fma(error, error, error), estimate);
}

// top/bottom for the group with this centre.
__device__ double sum_group(double m) {
    double d = m * m - PI_UNIT * PI_UNIT, top = 1, bottom = d;
#pragma unroll
    for (int hop = 1; hop < PI_GROUP_PAIRS; hop++) {
        d += 8 * PI_UNIT * hop * (hop % 2 ? m + 2 * PI_UNIT : -m);
        top = top * d + bottom;
        bottom *= d;
    }
    return top * reciprocal(bottom);
}

// Thread t of T takes steps t, t + T, ... and then, likewise, the pairs on either side of them.
__global__ void __launch_bounds__(THREADS) merged_kernel(Range terms, Range grouped, PiSum *parts) {
    const int64_t thread = blockIdx.x * THREADS + threadIdx.x, threads = gridDim.x * THREADS;
    const int64_t first = grouped.begin + thread * STEP;
    const double stride = pi_centre(threads * STEP) - pi_centre(0);
    double centre = pi_centre(first);
    PiSum sum = {0, 0};
    for (int64_t k = first; k < grouped.end; k += threads * STEP, centre += stride) {
        double groups = sum_group(centre);
#pragma unroll
        for (int i = 1; i < CHAINS; i++)
            groups += sum_group(centre + (pi_centre(i * PI_GROUP_TERMS) - pi_centre(0)));
        sum = add_smaller(sum, pi_group_factor(terms.begin) * groups);
    }
    for (int64_t k = terms.begin + 2 * thread; k < grouped.begin; k += 2 * threads)
        sum = pi_add(sum, pi_pair(k, grouped.begin));
    for (int64_t k = grouped.end + 2 * thread; k < terms.end; k += 2 * threads)
        sum = pi_add(sum, pi_pair(k, terms.end));
    store_block_sum(sum, parts);
}

bool launch(const Gpu *, PiMethod method, Range terms, GpuPointer to, int blocks, GpuStream on,
            Error *error) {
    PiSum *parts = static_cast<PiSum *>(cuda_address(to));
    const CudaStream stream = cuda_stream(on);
    if (method == PI_PLAIN)
        plain_kernel<<<blocks, THREADS, 0, stream>>>(terms, parts);
    else
        merged_kernel<<<blocks, THREADS, 0, stream>>>(terms, pi_grouped(terms, STEP), parts);
    return cuda_launched("pi", error);
}

} // namespace

const PiKernels pi_cuda = {launch};
