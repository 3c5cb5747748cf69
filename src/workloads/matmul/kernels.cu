// Small products at the speed of memory. A thread block copies a group of whole matrices to shared
// memory, and each thread then forms a tile of one product in registers. Only the tile's shape is a
// template argument, so a few instances serve every size.
#include <math.h>
#include <stdint.h>

extern "C" {
#include "workloads/matmul/cuda.h"
}
#include "workloads/matmul/checksum.h"
#include "workloads/matmul/kernels_copy.cuh"
#include "workloads/random.h"

#include <algorithm>

namespace {

constexpr int WARP = 32, LEAST_THREADS = 64, MOST_THREADS = 256, SECTOR_BYTES = 32;
// Small enough that a multiprocessor holds many blocks, of which some always are loading.
constexpr int GROUP_BYTES = 16 << 10;

// Division by a multiply and a shift. Exact for dividends below 4096 and divisors up to 256.
struct Divisor {
    unsigned reciprocal;
    static Divisor of(int divisor) {
        return {((1u << 20) + divisor - 1) / divisor};
    }
    __device__ int into(int dividend) const {
        return dividend * reciprocal >> 20;
    }
};

struct Layout {
    int rows, inner, columns;
    int group;                       // matrices for each block
    int row_threads, column_threads; // for each matrix
    Divisor per_matrix, per_row;     // of threads
    bool in_quads;                   // see Tile
    bool stores_via_shared; // results go through shared memory, to be stored as whole vectors
    int b_start;            // in shared memory, in vectors
};

template <typename Real> constexpr int LANES = MATMUL_GPU_VECTOR / sizeof(Real);

template <typename Real, int WIDTH> struct alignas(WIDTH * sizeof(Real)) Pack { Real at[WIDTH]; };

template <typename Real> __host__ __device__ int vectors_for(int elements) {
    return (elements * int(sizeof(Real)) + MATMUL_GPU_VECTOR - 1) / MATMUL_GPU_VECTOR;
}

// A thread's HEIGHT rows by PACKS packs of WIDTH columns. Its rows alternate with its neighbours',
// which spreads them over the banks; so do its packs, unless a whole row fits the banks anyway.
template <typename Real, int HEIGHT, int PACKS, int WIDTH> struct Tile {
    using Packed = Pack<Real, WIDTH>;
    int matrix, row, column, column_step;
    Packed sums[HEIGHT][PACKS] = {};

    __device__ explicit Tile(const Layout &layout) {
        matrix = layout.per_matrix.into(threadIdx.x);
        const int thread = threadIdx.x - matrix * layout.row_threads * layout.column_threads;
        row = layout.per_row.into(thread);
        int across = thread - row * layout.column_threads;
        // Shared memory serves wide loads twice as fast when pairs of threads share an address. In
        // a square of 2 by 2 threads, that holds for both operands.
        if (layout.in_quads) {
            const int in_two_rows = thread - (row & ~1) * layout.column_threads;
            row = (row & ~1) + (thread >> 1 & 1);
            across = (in_two_rows >> 2) * 2 + (thread & 1);
        }
        constexpr bool ALTERNATE = sizeof(Packed) > 4;
        column = across * (ALTERNATE ? WIDTH : PACKS);
        column_step = ALTERNATE ? layout.column_threads * WIDTH : 1;
    }

    // A tile that overhangs its matrix computes values that are never stored.
    __device__ void multiply(const Layout &layout, const Real *group_a, const Real *group_b) {
        const Real *a[HEIGHT], *b = group_b + matrix * layout.inner * layout.columns + column;
#pragma unroll
        for (int i = 0; i < HEIGHT; i++)
            a[i] = group_a + layout.inner * (matrix * layout.rows +
                                             min(row + i * layout.row_threads, layout.rows - 1));
        constexpr int UNROLL = 4 / WIDTH;
#pragma unroll UNROLL
        for (int k = 0; k < layout.inner; k += WIDTH) {
            Packed from_a[HEIGHT];
#pragma unroll
            for (int i = 0; i < HEIGHT; i++)
                from_a[i] = *reinterpret_cast<const Packed *>(a[i] + k);
#pragma unroll
            for (int step = 0; step < WIDTH; step++, b += layout.columns)
                add_row(from_a, step, b);
        }
    }

    __device__ void add_row(const Packed (&from_a)[HEIGHT], int step, const Real *b) {
#pragma unroll
        for (int j = 0; j < PACKS; j++) {
            const Packed from_b = *reinterpret_cast<const Packed *>(b + j * column_step);
#pragma unroll
            for (int i = 0; i < HEIGHT * WIDTH; i++)
                sums[i / WIDTH][j].at[i % WIDTH] +=
                    from_a[i / WIDTH].at[step] * from_b.at[i % WIDTH];
        }
    }

    __device__ void store(const Layout &layout, Real *group_c) const {
#pragma unroll
        for (int i = 0; i < HEIGHT; i++)
#pragma unroll
            for (int j = 0; j < PACKS; j++) {
                const int y = row + i * layout.row_threads, x = column + j * column_step;
                if (y < layout.rows && x < layout.columns)
                    *reinterpret_cast<Packed *>(
                        group_c + (matrix * layout.rows + y) * layout.columns + x) = sums[i][j];
            }
    }
};

extern __shared__ __align__(128) uint4 shared[];

// Returns how many matrices the block has, and moves `c` on to them.
template <typename Real>
__device__ int start_group(const Layout &layout, const Real *a, const Real *b, Real **c,
                           int64_t total) {
    const int64_t first = int64_t(blockIdx.x) * layout.group;
    const int count = total - first < layout.group ? int(total - first) : layout.group;
    const int in_a = layout.rows * layout.inner, in_b = layout.inner * layout.columns;
    start_loading({shared, reinterpret_cast<const uint4 *>(a + first * in_a),
                   vectors_for<Real>(count * in_a)},
                  {shared + layout.b_start, reinterpret_cast<const uint4 *>(b + first * in_b),
                   vectors_for<Real>(count * in_b)});
    *c += first * (layout.rows * layout.columns);
    return count;
}

// Blocks on a multiprocessor, where 0 leaves it to the compiler. For the oldest boards, that would
// spill a register of the doubles' tiles.
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ < 700
template <typename Real> constexpr int RESIDENT = sizeof(Real) == 8 ? 2 : 0;
#else
template <typename Real> constexpr int RESIDENT = 0;
#endif

template <typename Real, int HEIGHT, int PACKS, int WIDTH>
__global__ void __launch_bounds__(MOST_THREADS, RESIDENT<Real>)
    tile_kernel(const Layout layout, const Real *a, const Real *b, Real *c, int64_t total) {
    const int count = start_group(layout, a, b, &c, total), in_c = layout.rows * layout.columns;
    Tile<Real, HEIGHT, PACKS, WIDTH> tile(layout);
    finish_loading();

    const bool busy = tile.matrix < count;
    if (busy)
        tile.multiply(layout, reinterpret_cast<Real *>(shared),
                      reinterpret_cast<Real *>(shared + layout.b_start));
    if (WIDTH > 1 && !layout.stores_via_shared) {
        if (busy)
            tile.store(layout, c);
        return;
    }
    __syncthreads(); // the results overwrite the operands in shared memory
    if (busy)
        tile.store(layout, reinterpret_cast<Real *>(shared));
    store_shared({reinterpret_cast<uint4 *>(c), shared, vectors_for<Real>(count * in_c)});
}

// A thread forms one element at a time. That reads shared memory twice for each multiply-add, but
// wastes none of them on overhang.
template <typename Real>
__global__ void __launch_bounds__(MOST_THREADS)
    element_kernel(const Layout layout, const Real *a, const Real *b, Real *c, int64_t total) {
    const int elements = start_group(layout, a, b, &c, total) * layout.rows * layout.columns;
    finish_loading();
#pragma unroll 1
    for (int element = threadIdx.x; element < elements; element += blockDim.x) {
        const int row = layout.per_row.into(element), matrix = layout.per_matrix.into(row);
        const Real *across = reinterpret_cast<Real *>(shared) + row * layout.inner;
        const Real *down = reinterpret_cast<Real *>(shared + layout.b_start) + element +
                           (matrix * layout.inner - row) * layout.columns;
        Real sum = 0;
#pragma unroll 4
        for (int k = 0; k < layout.inner; k++)
            sum += across[k] * down[k * layout.columns];
        c[element] = sum;
    }
}

// With groups of at most `most` matrices, unless more are needed to make up whole vectors.
template <typename Real> Layout layout_of(const Product &product, int most) {
    const int rows = product.rows, inner = product.inner, columns = product.columns;
    int step = 1;
    while ((step * rows * inner | step * inner * columns | step * rows * columns) % LANES<Real>)
        step *= 2;
    const int bytes_each = std::max(inner * (rows + columns), rows * columns) * sizeof(Real);
    Layout layout = {};
    layout.rows = rows, layout.inner = inner, layout.columns = columns;
    layout.group = std::max(std::min(GROUP_BYTES / bytes_each, most) / step, 1) * step;
    // Groups that meet inside one of memory's sectors cost an H200 about 6%.
    if (layout.group > step && layout.group * rows * columns * sizeof(Real) % SECTOR_BYTES)
        layout.group -= step;
    layout.b_start = (vectors_for<Real>(layout.group * rows * inner) + 7) / 8 * 8; // 128 bytes
    return layout;
}

template <typename Real>
using Kernel = void (*)(Layout, const Real *, const Real *, Real *, int64_t);

template <typename Real>
void launch(Kernel<Real> kernel, const Layout &layout, int threads, int vectors,
            const Product &product, CudaStream stream) {
    const unsigned grid = (product.count + layout.group - 1) / layout.group;
    kernel<<<grid, threads, vectors * sizeof(uint4), stream>>>(
        layout, static_cast<const Real *>(product.a), static_cast<const Real *>(product.b),
        static_cast<Real *>(product.c), product.count);
}

template <typename Real> void launch_elements(const Product &product, CudaStream stream) {
    Layout layout = layout_of<Real>(product, GROUP_BYTES);
    layout.per_row = Divisor::of(layout.columns), layout.per_matrix = Divisor::of(layout.rows);
    const int in_b = vectors_for<Real>(layout.group * layout.inner * layout.columns);
    launch<Real>(element_kernel<Real>, layout, MOST_THREADS, layout.b_start + in_b, product,
                 stream);
}

template <typename Real, int HEIGHT, int PACKS, int WIDTH>
void launch_tiles(const Product &product, CudaStream stream) {
    const int rows = product.rows, inner = product.inner, columns = product.columns;
    int row_threads = (rows + HEIGHT - 1) / HEIGHT;
    int column_threads = (columns / WIDTH + PACKS - 1) / PACKS;
    // Quads would idle too many threads of a tiny matrix, and rows of 256 bytes share their banks.
    const bool in_quads =
        WIDTH == LANES<Real> && row_threads * column_threads > 8 && inner * sizeof(Real) < 256;
    if (in_quads)
        row_threads += row_threads % 2, column_threads += column_threads % 2;
    const int threads_each = row_threads * column_threads;
    Layout layout = layout_of<Real>(product, MOST_THREADS / threads_each);
    layout.row_threads = row_threads, layout.column_threads = column_threads;
    layout.per_matrix = Divisor::of(threads_each), layout.per_row = Divisor::of(column_threads);
    layout.in_quads = in_quads;
    // Direct stores from the threads would write only parts of memory's 32-byte sectors.
    layout.stores_via_shared = WIDTH == 1 || columns * sizeof(Real) % SECTOR_BYTES;

    const int overhang = column_threads * PACKS * WIDTH - columns;
    const int vectors =
        std::max(layout.b_start + vectors_for<Real>(layout.group * inner * columns + overhang),
                 layout.stores_via_shared ? vectors_for<Real>(layout.group * rows * columns) : 0);
    const int threads =
        std::max(LEAST_THREADS, (layout.group * threads_each + WARP - 1) / WARP * WARP);
    launch<Real>(tile_kernel<Real, HEIGHT, PACKS, WIDTH>, layout, threads, vectors, product,
                 stream);
}

struct TileChoice {
    bool single;
    int width, most_rows;
    void (*launch)(const Product &, CudaStream);
};

template <typename Real, int HEIGHT, int PACKS, int WIDTH>
constexpr TileChoice tile_up_to(int most_rows) {
    return {sizeof(Real) == 4, WIDTH, most_rows, launch_tiles<Real, HEIGHT, PACKS, WIDTH>};
}

// The first that fits is used. Larger tiles read shared memory less often; smaller ones waste less
// on the matrix's edges. These were among the fastest for square matrices on an H200.
constexpr TileChoice TILE_CHOICES[] = {
    tile_up_to<double, 3, 1, 2>(24),
    tile_up_to<double, 7, 1, 2>(28),
    tile_up_to<double, 4, 1, 2>(MATMUL_SMALL),
    tile_up_to<double, 5, 3, 1>(30),
    tile_up_to<double, 8, 4, 1>(MATMUL_SMALL),
    tile_up_to<float, 2, 1, 4>(24),
    tile_up_to<float, 2, 2, 4>(MATMUL_SMALL),
    tile_up_to<float, 3, 1, 2>(8),
    tile_up_to<float, 5, 2, 2>(25),
    tile_up_to<float, 7, 2, 2>(28),
    tile_up_to<float, 5, 2, 2>(MATMUL_SMALL),
    tile_up_to<float, 3, 5, 1>(18),
    tile_up_to<float, 6, 4, 1>(24),
    tile_up_to<float, 7, 4, 1>(28),
    tile_up_to<float, 8, 4, 1>(MATMUL_SMALL),
};

__global__ void __launch_bounds__(MOST_THREADS)
    matmul_generate_kernel(uint64_t sequence, int64_t first, int count, bool single, void *to) {
    const int i = blockIdx.x * MOST_THREADS + threadIdx.x;
    if (i >= count)
        return;
    const double value = random_unit(sequence, first + i);
    if (single)
        static_cast<float *>(to)[i] = float(value);
    else
        static_cast<double *>(to)[i] = value;
}

// A block takes every gridDim.x-th segment, and a thread the same few places in each.
template <typename Real>
__global__ void __launch_bounds__(MOST_THREADS)
    checksum_kernel(const Real *c, int64_t first, int64_t count, double *sums) {
    constexpr int EACH = MATMUL_CHECKSUM_SEGMENT / MOST_THREADS;
    double weights[EACH], sum = 0;
#pragma unroll
    for (int i = 0; i < EACH; i++)
        weights[i] = matmul_checksum_weight(i * MOST_THREADS + threadIdx.x);
    for (int64_t segment = int64_t(blockIdx.x) * MATMUL_CHECKSUM_SEGMENT; segment < count;
         segment += gridDim.x * MATMUL_CHECKSUM_SEGMENT) {
        const bool negated = matmul_checksum_is_negated(first + segment);
#pragma unroll
        for (int i = 0; i < EACH; i++) {
            const int64_t at = segment + i * MOST_THREADS + threadIdx.x;
            const Real value = at < count ? c[at] : 0;
            sum += weights[i] * (negated ? -value : value);
        }
    }
    __shared__ double partial[MOST_THREADS];
    partial[threadIdx.x] = sum;
    for (int half = MOST_THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = partial[0];
}

} // namespace

void matmul_launch(const Product *product, bool slow_fp64, CudaStream stream) {
    const auto elements = product->single ? launch_elements<float> : launch_elements<double>;
    if ((slow_fp64 && !product->single) || (product->rows == 1 && product->columns == 1))
        return elements(*product, stream);
    const TileChoice *choice = TILE_CHOICES;
    while (choice->single != product->single || product->rows > choice->most_rows ||
           product->inner % choice->width || product->columns % choice->width)
        choice++;
    choice->launch(*product, stream);
}

void matmul_launch_generate(uint64_t sequence, int64_t first, int count, bool single, void *to,
                            CudaStream stream) {
    matmul_generate_kernel<<<(count - 1) / MOST_THREADS + 1, MOST_THREADS, 0, stream>>>(
        sequence, first, count, single, to);
}

void matmul_launch_checksum(const void *c, Range elements, bool single, int blocks, double *sums,
                            CudaStream stream) {
    const int64_t count = elements.end - elements.begin;
    if (single)
        checksum_kernel<<<blocks, MOST_THREADS, 0, stream>>>(static_cast<const float *>(c),
                                                             elements.begin, count, sums);
    else
        checksum_kernel<<<blocks, MOST_THREADS, 0, stream>>>(static_cast<const double *>(c),
                                                             elements.begin, count, sums);
}
