// The steps of residues.h on either side of cuBLAS's INT8 products.
#include <math.h>
#include <stdint.h>

extern "C" {
#include "gpu/cuda/emulation_kernels.h"
#include "gpu/cuda/emulation_plan.h"
}

namespace {

constexpr int WARP = 32, THREADS = 256, WARPS = THREADS / WARP;

// Blocks on a multiprocessor, which leaves registers enough to start all loads at once. The older
// boards never run these kernels, but would need more.
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ < 610
constexpr int RESIDENT = 2;
#else
constexpr int RESIDENT = 4;
#endif

__device__ const uint64_t *bits_of(const Vectors &vectors, int vector, int element) {
    return reinterpret_cast<const uint64_t *>(vectors.first) + vector * vectors.stride +
           element * vectors.step;
}

// A block has SCALED vectors, and WARP threads for each. Neighbours read neighbouring addresses.
constexpr int SCALED = 16;

__global__ void __launch_bounds__(SCALED *WARP) scale_kernel(Vectors vectors) {
    __shared__ uint32_t ranks[WARP][SCALED + 1];
    __shared__ uint64_t sums[WARP][SCALED + 1];
    const bool along = vectors.step == 1;
    const int mine = along ? threadIdx.x / WARP : threadIdx.x % SCALED;
    const int part = along ? threadIdx.x % WARP : threadIdx.x / SCALED;
    const int vector = blockIdx.x * SCALED + mine;
    const int count = vector < vectors.count ? (vectors.depth - part + WARP - 1) / WARP : 0;
    const uint64_t *first = bits_of(vectors, vector, part);
    const int64_t step = WARP * vectors.step;

    uint32_t largest = 0;
#pragma unroll 8
    for (int i = 0; i < count; i++)
        largest = max(largest, residues_rank(__ldg(first + i * step)));
    ranks[part][mine] = largest;
    __syncthreads();
    for (int i = 0; i < WARP; i++)
        largest = max(largest, ranks[i][mine]);

    uint64_t squares = 0;
#pragma unroll 8
    for (int i = count - 1; i >= 0; i--) // the end is still in the cache
        squares += residues_square(__ldg(first + i * step), largest);
    sums[part][mine] = squares;
    __syncthreads();
    if (part > 0 || vector >= vectors.count)
        return;
    for (int i = 1; i < WARP; i++)
        squares += sums[i][mine];
    vectors.exponents[vector] = residues_exponent(largest, squares);
}

// A block converts a tile of CONVERTED vectors, and a warp one of them at a time. A thread packs
// elements that lie WARP apart into a word. Both operands are shuffled alike, so the sums are not.
constexpr int CONVERTED = 32, PACKED = 4, TILE_DEPTH = WARP * PACKED;
static_assert(TILE_DEPTH == EMULATION_DEPTH_STEP && EMULATION_SIDE_STEP % CONVERTED == 0, "");

__device__ uint32_t pack_low_bytes(const uint32_t words[PACKED]) {
    return __byte_perm(__byte_perm(words[0], words[1], 0x40), __byte_perm(words[2], words[3], 0x40),
                       0x5410);
}

template <bool ALONG>
__device__ void load_tile(const Vectors &vectors, uint64_t tile[CONVERTED][TILE_DEPTH + 1]) {
    constexpr int WIDTH = ALONG ? TILE_DEPTH : CONVERTED, LINES = THREADS / WIDTH;
    constexpr int EACH = CONVERTED * TILE_DEPTH / THREADS;
    const int across = threadIdx.x % WIDTH, line = threadIdx.x / WIDTH;
    const int vector = blockIdx.y * CONVERTED + (ALONG ? line : across);
    const int element = blockIdx.x * TILE_DEPTH + (ALONG ? across : line);
    const int lines_left = ALONG ? (element < vectors.depth ? vectors.count - vector : 0)
                                 : (vector < vectors.count ? vectors.depth - element : 0);
    const uint64_t *first = bits_of(vectors, vector, element);
    const int64_t step = LINES * (ALONG ? vectors.stride : vectors.step);
    uint64_t loaded[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++)
        loaded[i] = i * LINES < lines_left ? __ldg(first + i * step) : 0;
#pragma unroll
    for (int i = 0; i < EACH; i++)
        (ALONG ? tile[line + i * LINES][across] : tile[across][line + i * LINES]) = loaded[i];
}

__global__ void __launch_bounds__(THREADS, RESIDENT)
    convert_kernel(Vectors vectors, Accuracy accuracy, uint32_t *planes) {
    __shared__ uint64_t tile[CONVERTED][TILE_DEPTH + 1];
    __shared__ int exponents[CONVERTED];
    const int first = blockIdx.y * CONVERTED, lane = threadIdx.x % WARP;
    if (threadIdx.x < CONVERTED)
        exponents[threadIdx.x] = first + int(threadIdx.x) < vectors.count
                                     ? vectors.exponents[first + threadIdx.x]
                                     : EXPONENT_OF_ZEROS;
    if (vectors.step == 1)
        load_tile<true>(vectors, tile);
    else
        load_tile<false>(vectors, tile);
    __syncthreads();

    const uint32_t row = gridDim.x * WARP, plane = gridDim.y * CONVERTED * row;
#pragma unroll 1
    for (int vector = threadIdx.x / WARP; vector < CONVERTED; vector += WARPS) {
        uint32_t *to = planes + (first + vector) * row + blockIdx.x * WARP + lane, words[PACKED];
        uint64_t biased[PACKED];
#pragma unroll
        for (int i = 0; i < PACKED; i++) {
            const Scaled scaled =
                residues_scale(tile[vector][lane + i * WARP], exponents[vector], accuracy);
            biased[i] = scaled.biased;
            words[i] = scaled.magnitude;
        }
        const uint32_t magnitudes = pack_low_bytes(words);
#pragma unroll
        for (int which = 0; which < MODULI; which++, to += plane) {
#pragma unroll
            for (int i = 0; i < PACKED; i++)
                words[i] = residues_reduce(biased[i], residues_modulus(which).value);
            *to = pack_low_bytes(words);
        }
        *to = magnitudes;
    }
}

// Where FP64 is slow, the caches keep up with it.
__device__ __noinline__ double native_dot(const double *a, int64_t a_step, const double *b,
                                          int64_t b_step, int depth, unsigned long long *work) {
    double sum = 0;
#pragma unroll 4
    for (int i = 0; i < depth; i++)
        sum = fma(__ldg(a + i * a_step), __ldg(b + i * b_step), sum);
    atomicAdd(work, (unsigned long long)depth);
    return sum;
}

// A thread has JOINED_ROWS neighbours in a column, and a block has JOINED_COLUMNS.
constexpr int JOINED_ROWS = 2, JOINED_COLUMNS = 16;

struct __align__(4 * JOINED_ROWS) Neighbours {
    int32_t at[JOINED_ROWS];
};

__global__ void __launch_bounds__(THREADS, RESIDENT)
    join_kernel(Vectors a, Vectors b, Accuracy accuracy, const int32_t *__restrict__ products,
                int rows, int plane, Results results) {
    const int top = (blockIdx.x * WARP + threadIdx.x % WARP) * JOINED_ROWS;
    const int left = blockIdx.y * JOINED_COLUMNS, right = min(left + JOINED_COLUMNS, b.count);
    if (top >= a.count)
        return;
    int exponents[JOINED_ROWS];
#pragma unroll
    for (int i = 0; i < JOINED_ROWS; i++)
        exponents[i] = a.exponents[min(top + i, a.count - 1)];
#pragma unroll 1
    for (int column = left + threadIdx.x / WARP; column < right; column += WARPS) {
        const int column_exponent = b.exponents[column];
        int32_t dots[JOINED_ROWS][PLANES];
#pragma unroll
        for (int which = 0; which < PLANES; which++) {
            const Neighbours loaded = *reinterpret_cast<const Neighbours *>(
                products + (which * plane + column * rows + top));
#pragma unroll
            for (int i = 0; i < JOINED_ROWS; i++)
                dots[i][which] = loaded.at[i];
        }
        bool suffice[JOINED_ROWS];
#pragma unroll
        for (int i = 0; i < JOINED_ROWS; i++)
            suffice[i] =
                residues_suffice(dots[i][MODULI], exponents[i] + column_exponent, accuracy);
        uint64_t joined[JOINED_ROWS];
#pragma unroll
        for (int i = 0; i < JOINED_ROWS; i++)
            joined[i] = residues_join(dots[i], exponents[i] + column_exponent);
#pragma unroll
        for (int i = 0; i < JOINED_ROWS; i++) {
            if (top + i >= a.count)
                break;
            if (!suffice[i])
                joined[i] = __double_as_longlong(native_dot(a.first + (top + i) * a.stride, a.step,
                                                            b.first + column * b.stride, b.step,
                                                            a.depth, results.native_work));
            double *c = results.first + column * results.stride + top + i;
            const double dot = __longlong_as_double(joined[i] ^ (results.negate ? SOFT_SIGN : 0));
            *c = results.accumulate ? *c + dot : dot;
        }
    }
}

unsigned blocks_for(int count, int each) {
    return (count + each - 1) / each;
}

} // namespace

void emulation_launch_scale(Vectors vectors, CudaStream stream) {
    scale_kernel<<<blocks_for(vectors.count, SCALED), SCALED * WARP, 0, stream>>>(vectors);
}

void emulation_launch_convert(Vectors vectors, int8_t *planes, CudaStream stream) {
    const dim3 blocks(blocks_for(vectors.depth, TILE_DEPTH),
                      emulation_pad(vectors.count, EMULATION_SIDE_STEP) / CONVERTED);
    convert_kernel<<<blocks, THREADS, 0, stream>>>(vectors, residues_accuracy(vectors.depth),
                                                   reinterpret_cast<uint32_t *>(planes));
}

void emulation_launch_join(Vectors a, Vectors b, const int32_t *products, int rows, int plane,
                           Results results, CudaStream stream) {
    const dim3 blocks(blocks_for(a.count, WARP * JOINED_ROWS), blocks_for(b.count, JOINED_COLUMNS));
    join_kernel<<<blocks, THREADS, 0, stream>>>(a, b, residues_accuracy(a.depth), products, rows,
                                                plane, results);
}
