// What cuBLAS and cuSOLVER leave to do: moving rows, and changing their precision.
#include <math.h>
#include <stdint.h>

extern "C" {
#include "workloads/linpack/kernels.h"
}

namespace {

constexpr int THREADS = 256, EACH = 4, TILE = 32, MOST_BLOCKS_DOWN = 65535;

template <class Real> struct Rows {
    Real *first;
    int stride;
    __device__ Real *operator[](int row) const {
        return first + (int64_t)row * stride;
    }
};

template <class Real> Rows<Real> rows_of(Matrix matrix) {
    return {static_cast<Real *>(matrix_address(matrix)), matrix.stride};
}

int blocks_for(int count, int each) {
    return (count + each - 1) / each;
}

// All loads come before the stores, which might otherwise be to the same places.
template <class Real>
__global__ void __launch_bounds__(THREADS)
    copy_kernel(Rows<Real> to, Rows<Real> from, const int *moves, int columns) {
    Real *target = to[moves ? moves[2 * blockIdx.y] : blockIdx.y];
    const Real *source = from[moves ? moves[2 * blockIdx.y + 1] : blockIdx.y];
    const int first = blockIdx.x * THREADS * EACH + threadIdx.x;
    Real values[EACH];
    for (int i = 0; i < EACH; i++)
        values[i] = first + i * THREADS < columns ? source[first + i * THREADS] : 0;
    for (int i = 0; i < EACH; i++)
        if (first + i * THREADS < columns)
            target[first + i * THREADS] = values[i];
}

template <class Real>
__global__ void __launch_bounds__(THREADS)
    transpose_kernel(Rows<Real> to, Rows<Real> from, int rows, int columns) {
    __shared__ Real tile[TILE][TILE + 1];
    const int top = blockIdx.y * TILE, left = blockIdx.x * TILE, across = threadIdx.x % TILE;
#pragma unroll
    for (int i = 0; i < TILE * TILE / THREADS; i++) {
        const int down = threadIdx.x / TILE + i * (THREADS / TILE);
        if (top + down < rows && left + across < columns)
            tile[down][across] = from[top + down][left + across];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TILE * TILE / THREADS; i++) {
        const int down = threadIdx.x / TILE + i * (THREADS / TILE);
        if (left + down < columns && top + across < rows)
            to[left + down][top + across] = tile[across][down];
    }
}

__global__ void __launch_bounds__(THREADS)
    narrow_kernel(Rows<float> to, Rows<double> from, int rows, int columns, const double *scales) {
    const int first = blockIdx.x * THREADS * EACH + threadIdx.x;
    for (int row = blockIdx.y; row < rows; row += gridDim.y) {
        double values[EACH];
        for (int i = 0; i < EACH; i++)
            values[i] = first + i * THREADS < columns ? from[row][first + i * THREADS] : 0;
        for (int i = 0; i < EACH; i++)
            if (first + i * THREADS < columns)
                to[row][first + i * THREADS] = (float)(scales[row] * values[i]);
    }
}

// Takes the nearest half-precision number out of `value`, and returns its bits.
__device__ uint32_t take_half(float &value) {
    unsigned short bits;
    float rounded;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    asm("cvt.f32.f16 %0, %1;" : "=f"(rounded) : "h"(bits));
    value -= rounded;
    return bits;
}

// `to` holds pairs of halves.
__global__ void __launch_bounds__(THREADS)
    split_kernel(Rows<uint32_t> to, Rows<float> from, int columns, float scale, int low) {
    const int pair = blockIdx.x * THREADS + threadIdx.x, row = blockIdx.y;
    if (2 * pair >= columns)
        return;
    float left = scale * from[row][2 * pair];
    float right = 2 * pair + 1 < columns ? scale * from[row][2 * pair + 1] : 0;
    const uint32_t highs = take_half(left) | take_half(right) << 16;
    const uint32_t lows = take_half(left) | take_half(right) << 16;
    for (int part = 0; part < 3; part++)
        to[part * gridDim.y + row][pair] = part == low ? lows : highs;
}

template <class Real>
void copy_rows(Matrix to, Matrix from, const int *moves, int count, CudaStream stream) {
    const dim3 blocks(blocks_for(from.columns, THREADS * EACH), count);
    copy_kernel<<<blocks, THREADS, 0, stream>>>(rows_of<Real>(to), rows_of<Real>(from), moves,
                                                from.columns);
}

template <class Real> void transpose(Matrix to, Matrix from, CudaStream stream) {
    const dim3 blocks(blocks_for(from.columns, TILE), blocks_for(from.rows, TILE));
    transpose_kernel<<<blocks, THREADS, 0, stream>>>(rows_of<Real>(to), rows_of<Real>(from),
                                                     from.rows, from.columns);
}

} // namespace

void linpack_copy_rows(Matrix to, Matrix from, const int *moves, int count, CudaStream stream) {
    (from.single ? copy_rows<float> : copy_rows<double>)(to, from, moves, count, stream);
}

void linpack_transpose(Matrix to, Matrix from, CudaStream stream) {
    (from.single ? transpose<float> : transpose<double>)(to, from, stream);
}

void linpack_narrow(Matrix to, Matrix from, const double *scales, CudaStream stream) {
    const dim3 blocks(blocks_for(from.columns, THREADS * EACH),
                      from.rows < MOST_BLOCKS_DOWN ? from.rows : MOST_BLOCKS_DOWN);
    narrow_kernel<<<blocks, THREADS, 0, stream>>>(rows_of<float>(to), rows_of<double>(from),
                                                  from.rows, from.columns, scales);
}

void linpack_split(Matrix to, Matrix from, float scale, int low, CudaStream stream) {
    const Rows<uint32_t> pairs = {static_cast<uint32_t *>(matrix_address(to)), to.stride / 2};
    const dim3 blocks(blocks_for(from.columns, 2 * THREADS), from.rows);
    split_kernel<<<blocks, THREADS, 0, stream>>>(pairs, rows_of<float>(from), from.columns, scale,
                                                 low);
}
