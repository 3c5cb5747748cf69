#include "base/memory.h"
#include "gpu/opencl/blas.h"
#include "gpu/opencl/program.h"
#include "workloads/matmul/checksum.h"
#include "workloads/matmul/gpu_kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MOST_THREADS = 256, THREAD_MULTIPLE = 64, LEAST_THREADS = 128 };
/* Small enough that a multiprocessor holds many groups, of which some always are loading. */
enum { GROUP_BYTES = 16 << 10 };
/* These gave the best times of those tried on Hopper. */
enum { TILE = 4, SHORT_SIDE = 16 };

extern const char matmul_small_cl[], matmul_data_cl[];

/* See small.cl. */
typedef struct {
    int height, packs, width, group, threads, unroll;
} Layout;

typedef struct {
    const Gpu *gpu;
    Product shape;
    Layout layout;
    OpenclProgram small, data;
} Kernels;

static int ceiling(int a, int b) {
    return (a + b - 1) / b;
}

/* The shortest tile that covers a side with as few threads as one of length `most` does. */
static int tile_side(int side, int most) {
    return ceiling(side, ceiling(side, most));
}

static Layout layout_of(const Product *shape) {
    const int rows = shape->rows, inner = shape->inner, columns = shape->columns;
    const int real = (int)real_size(shape->single), lanes = MATMUL_GPU_VECTOR / real;
    Layout layout = {.width = lanes, .height = tile_side(rows, TILE)};
    /* Short rows of doubles meet in fewer banks with a tile that is one vector wide. */
    const int widest = columns <= SHORT_SIDE ? lanes : TILE;
    while ((inner | columns) % layout.width)
        layout.width /= 2;
    layout.packs = tile_side(columns / layout.width, widest / layout.width);
    const int threads_each =
        ceiling(rows, layout.height) * ceiling(columns / layout.width, layout.packs);
    /* A group's matrices must make up whole vectors. */
    int step = 1;
    while ((step * rows * inner | step * inner * columns | step * rows * columns) % lanes)
        step *= 2;
    const int bytes_each = MAX(inner * (rows + columns), rows * columns) * real;
    layout.group = MAX(MIN(GROUP_BYTES / bytes_each, MOST_THREADS / threads_each) / step, 1) * step;
    layout.threads =
        MAX(ceiling(layout.group * threads_each, THREAD_MULTIPLE) * THREAD_MULTIPLE, LEAST_THREADS);
    layout.unroll = (shape->single && inner <= SHORT_SIDE && layout.width > 1 ? SHORT_SIDE : TILE) /
                    layout.width;
    return layout;
}

static bool compile_small(Kernels *kernels, Error *error) {
    const Product *shape = &kernels->shape;
    const Layout layout = kernels->layout = layout_of(shape);
    kernels->small.source = matmul_small_cl;
    snprintf(kernels->small.options, sizeof kernels->small.options,
             "-DSINGLE=%d -DROWS=%d -DINNER=%d -DCOLUMNS=%d -DHEIGHT=%d -DPACKS=%d -DWIDTH=%d "
             "-DGROUP=%d -DTHREADS=%d -DUNROLL=%d",
             shape->single, shape->rows, shape->inner, shape->columns, layout.height, layout.packs,
             layout.width, layout.group, layout.threads, layout.unroll);
    return opencl_compile(kernels->gpu, &kernels->small, error);
}

static void *open_kernels(const Gpu *gpu, const Product *shape, Error *error) {
    Kernels *kernels = memory_zeroed(1, sizeof *kernels);
    kernels->gpu = gpu;
    kernels->shape = *shape;
    kernels->data.source = matmul_data_cl;
    snprintf(kernels->data.options, sizeof kernels->data.options, "-DSINGLE=%d -DTHREADS=%d",
             shape->single, MOST_THREADS);
    if ((product_is_small(shape) ? compile_small(kernels, error) : clblast_open(error)) &&
        opencl_compile(gpu, &kernels->data, error))
        return kernels;
    free(kernels);
    return NULL;
}

/* CLBlast gets the same kind of call for every part, so that the warm-up has compiled it. */
static bool multiply_large(const Kernels *kernels, const GpuProduct *product, GpuStream stream,
                           Error *error) {
    const Product *part = &product->shape;
    const ClblastGemm gemm = {.single = part->single,
                              .batched = kernels->shape.count > 1,
                              .rows = part->rows,
                              .columns = part->columns,
                              .inner = part->inner,
                              .count = (size_t)part->count,
                              .a = product->a,
                              .b = product->b,
                              .c = product->c};
    return clblast_gemm(&gemm, stream, error);
}

static bool multiply(void *opaque, const GpuProduct *product, GpuStream stream, Error *error) {
    const Kernels *kernels = opaque;
    const Product *part = &product->shape;
    if (!product_is_small(&kernels->shape))
        return multiply_large(kernels, product, stream, error);
    const Layout layout = kernels->layout;
    const bool whole = part->rows == kernels->shape.rows;
    const OpenclLaunch launch = {whole ? "multiply" : "multiply_rows",
                                 whole ? opencl_groups(part->count, layout.group)
                                       : ceiling(part->rows * part->columns, layout.threads),
                                 layout.threads};
    return opencl_launch(kernels->gpu, &kernels->small, launch,
                         OPENCL_ARGUMENTS(OPENCL_POINTER(product->a), OPENCL_POINTER(product->b),
                                          OPENCL_POINTER(product->c),
                                          OPENCL_VALUE(int64_t, whole ? part->count : part->rows)),
                         stream, error);
}

static bool generate(void *opaque, uint64_t sequence, Range elements, GpuPointer to,
                     GpuStream stream, Error *error) {
    const Kernels *kernels = opaque;
    const OpenclLaunch launch = {"generate", opencl_groups(range_length(elements), MOST_THREADS),
                                 MOST_THREADS};
    return opencl_launch(kernels->gpu, &kernels->data, launch,
                         OPENCL_ARGUMENTS(OPENCL_FROM(sequence), OPENCL_FROM(elements.begin),
                                          OPENCL_FROM(elements.end), OPENCL_POINTER(to)),
                         stream, error);
}

static bool checksum(void *opaque, GpuPointer c, Range elements, int blocks, GpuPointer sums,
                     GpuStream stream, Error *error) {
    const Kernels *kernels = opaque;
    return opencl_launch(
        kernels->gpu, &kernels->data, (OpenclLaunch){"checksum", blocks, MOST_THREADS},
        OPENCL_ARGUMENTS(OPENCL_POINTER(c), OPENCL_FROM(elements.begin), OPENCL_FROM(elements.end),
                         OPENCL_VALUE(double, MATMUL_CHECKSUM_SCALE), OPENCL_POINTER(sums)),
        stream, error);
}

const MatmulKernels matmul_opencl = {
    .open = open_kernels,
    .close = free,
    .multiply = multiply,
    .generate = generate,
    .checksum = checksum,
};
