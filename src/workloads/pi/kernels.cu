extern "C" {
#include "workloads/pi/kernels.h"
}

namespace {

constexpr int WARP = 32;
constexpr int CHAINS = 4;  // blocks of terms that share each load of a coefficient
constexpr int ROUNDS = 16; // of plain additions, between compensated ones

// The hardware's estimate has 20 bits or more, and one cubic step gives 60. Unlike a division, it
// needs no path for extreme values: nothing here is near the ends of double's range.
__device__ double reciprocal(double x) {
    double estimate;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    double error = fma(-x, estimate, 1.0);
    return fma(estimate, fma(error, error, error), estimate);
}

__device__ float reciprocal(float x) {
    float estimate;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return estimate;
}

// The first 21 bits of a positive x in float's range. A conversion would take the FP64 unit's time.
__device__ float leading_bits(double x) {
    return __int_as_float((__double2hiint(x) - ((1023 - 127) << 20)) << 3);
}

template <int N>
__device__ void find_quotients(const PiFraction &fraction, const float (&x)[N], float (&s)[N]) {
    float t[N];
#pragma unroll
    for (int i = 0; i < N; i++) {
        const float *top = &fraction.t[PI_DEGREE - 2];
        s[i] = fraction.s[PI_DEGREE - 2];
        t[i] = fmaf(fmaf(top[2], x[i], top[1]), x[i], top[0]);
    }
#pragma unroll
    for (int power = PI_DEGREE - 3; power >= 0; power--) {
#pragma unroll
        for (int i = 0; i < N; i++) {
            s[i] = fmaf(s[i], x[i], fraction.s[power]);
            t[i] = fmaf(t[i], x[i], fraction.t[power]);
        }
    }
#pragma unroll
    for (int i = 0; i < N; i++)
        s[i] *= reciprocal(t[i]);
}

// The plain sum of N * rounds blocks, which moves `centre` past them. As x³ is too small for a
// float, the second parts are summed with x scaled to start near 1.
template <int N>
__device__ double sum_blocks(const PiFraction &fraction, double &centre, double stride,
                             int rounds) {
    const float scale = leading_bits(centre * centre);
    double first_parts = 0;
    float second_parts = 0;
#pragma unroll 1
    for (; rounds > 0; rounds--) {
        float short_x[N], quotient[N];
#pragma unroll
        for (int i = 0; i < N; i++, centre += stride) {
            const double x = reciprocal(fma(centre, centre, -PI_SHIFT));
            first_parts += x;
            short_x[i] = leading_bits(x);
        }
        find_quotients(fraction, short_x, quotient);
#pragma unroll
        for (int i = 0; i < N; i++) {
            const float scaled = short_x[i] * scale;
            second_parts = fmaf(scaled * scaled * scaled, quotient[i], second_parts);
        }
    }
    const double unscale = reciprocal(scale);
    return PI_WEIGHT * fma(unscale * unscale * unscale, double(second_parts), first_parts);
}

__device__ PiSum sum_over_warp(PiSum sum) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum = pi_join(sum, {__shfl_down_sync(~0u, sum.high, distance),
                            __shfl_down_sync(~0u, sum.low, distance)});
    return sum;
}

// Thread 0 gets the result.
__device__ PiSum sum_over_threads(PiSum sum) {
    __shared__ PiSum warps[PI_GPU_THREADS / WARP];
    sum = sum_over_warp(sum);
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x < WARP)
        sum = sum_over_warp(threadIdx.x < PI_GPU_THREADS / WARP ? warps[threadIdx.x] : PiSum{0, 0});
    return sum;
}

// Thread t of T sums the blocks of terms t, t + T, ... The last thread block to finish adds up all
// the partial sums, in index order.
__global__ void __launch_bounds__(PI_GPU_THREADS)
    pi_kernel(PiFraction fraction, PiPiece piece, PiScratch scratch) {
    const int thread = blockIdx.x * PI_GPU_THREADS + threadIdx.x;
    const int threads = gridDim.x * PI_GPU_THREADS;
    const double stride = pi_centre(threads) - pi_centre(0);
    double centre = pi_centre(piece.first_block + thread);
    int64_t left = (piece.blocks - thread + threads - 1) / threads;

    PiSum sum = {0, 0};
    while (left >= CHAINS) {
        const int rounds = left < ROUNDS * CHAINS ? int(left) / CHAINS : ROUNDS;
        sum = pi_add(sum, sum_blocks<CHAINS>(fraction, centre, stride, rounds));
        left -= rounds * CHAINS;
    }
    if (left > 0)
        sum = pi_add(sum, sum_blocks<1>(fraction, centre, stride, int(left)));
#pragma unroll
    for (int side = 0; side < 2; side++) {
        const int64_t begin = piece.loose_begin[side], end = piece.loose_end[side];
        for (int64_t k = begin + thread; k < end; k += threads)
            sum = pi_join(sum, pi_loose_term(k, begin, end));
    }

    __shared__ bool is_last;
    sum = sum_over_threads(sum);
    if (threadIdx.x == 0) {
        scratch.partials[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicInc(scratch.finished, gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last)
        return;
    const volatile PiSum *partials = scratch.partials;
    sum = {0, 0};
    for (unsigned i = threadIdx.x; i < gridDim.x; i += PI_GPU_THREADS)
        sum = pi_join(sum, {partials[i].high, partials[i].low});
    sum = sum_over_threads(sum);
    if (threadIdx.x == 0)
        *scratch.total = sum;
}

} // namespace

void pi_launch(const PiFraction *fraction, PiPiece piece, PiScratch scratch, int grid,
               GpuStream stream) {
    pi_kernel<<<grid, PI_GPU_THREADS, 0, stream>>>(*fraction, piece, scratch);
}
