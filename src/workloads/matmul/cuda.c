#include "workloads/matmul/cuda.h"

#include "base/memory.h"
#include "gpu/cuda/emulation.h"

#include <stdlib.h>

typedef struct {
    bool single, slow_fp64;
    const Gpu *gpu;
    Blas *blas;           /* NULL for small sides */
    Emulation *emulation; /* NULL for native FP64 */
} Kernels;

static void close_kernels(void *opaque) {
    emulation_close(((Kernels *)opaque)->emulation);
    blas_close(((Kernels *)opaque)->blas);
    free(opaque);
}

static void *open_kernels(const Gpu *gpu, const Product *shape, Error *error) {
    Kernels *kernels = memory_zeroed(1, sizeof *kernels);
    *kernels =
        (Kernels){.single = shape->single, .slow_fp64 = gpu_has_slow_fp64(&gpu->info), .gpu = gpu};
    if (product_is_small(shape) || (kernels->blas = blas_open(error)))
        return kernels;
    free(kernels);
    return NULL;
}

/* One of the matrices. By columns they are the transposes, so it is c' = b' a'. */
static DoubleProduct by_columns(const GpuProduct *product, int64_t index) {
    const Product *shape = &product->shape;
    const ProductBytes offsets = product_offsets(shape, (Range){index * shape->rows, 0});
    return (DoubleProduct){.m = shape->columns,
                           .n = shape->rows,
                           .k = shape->inner,
                           .a = cuda_address(gpu_advance(product->b, offsets.b)),
                           .b = cuda_address(gpu_advance(product->a, offsets.a)),
                           .c = cuda_address(gpu_advance(product->c, offsets.c)),
                           .lda = shape->columns,
                           .ldb = shape->inner,
                           .ldc = shape->columns};
}

static bool emulate(void *opaque, EmulationRoom room, const GpuProduct *trial, GpuStream stream,
                    bool *emulates, Error *error) {
    Kernels *kernels = opaque;
    if (!(kernels->emulation = emulation_open(kernels->gpu, kernels->blas, room, error)))
        return false;
    *emulates = true;
    if (!trial)
        return true;
    const DoubleProduct first = by_columns(trial, 0);
    if (!emulation_is_faster(kernels->emulation, &first, stream, emulates, error))
        return false;
    if (!*emulates) {
        emulation_close(kernels->emulation);
        kernels->emulation = NULL;
    }
    return true;
}

static bool take_emulated_share(void *opaque, double *share, Error *error) {
    EmulationWork work;
    if (!emulation_take_work(((Kernels *)opaque)->emulation, &work, error))
        return false;
    *share = work.emulated > 0 ? work.emulated / (work.emulated + work.native) : 0;
    return true;
}

static bool multiply_emulated(Emulation *emulation, const GpuProduct *product, GpuStream stream,
                              Error *error) {
    for (int64_t index = 0; index < product->shape.count; index++) {
        const DoubleProduct one = by_columns(product, index);
        if (!emulation_multiply(emulation, &one, stream, error))
            return false;
    }
    return true;
}

static bool multiply(void *opaque, const GpuProduct *product, GpuStream stream, Error *error) {
    const Kernels *kernels = opaque;
    if (kernels->emulation)
        return multiply_emulated(kernels->emulation, product, stream, error);
    Product part = product->shape;
    part.a = cuda_address(product->a);
    part.b = cuda_address(product->b);
    part.c = cuda_address(product->c);
    if (kernels->blas)
        return blas_gemm(kernels->blas, part.single, part.rows, part.columns, part.inner,
                         (int)part.count, part.a, part.b, part.c, stream, error);
    matmul_launch(&part, kernels->slow_fp64, cuda_stream(stream));
    return cuda_launched("matmul", error);
}

static bool generate(void *opaque, uint64_t sequence, Range elements, GpuPointer to,
                     GpuStream stream, Error *error) {
    matmul_launch_generate(sequence, elements.begin, (int)range_length(elements),
                           ((Kernels *)opaque)->single, cuda_address(to), cuda_stream(stream));
    return cuda_launched("matmul's operands", error);
}

static bool checksum(void *opaque, GpuPointer c, Range elements, int blocks, GpuPointer sums,
                     GpuStream stream, Error *error) {
    matmul_launch_checksum(cuda_address(c), elements, ((Kernels *)opaque)->single, blocks,
                           cuda_address(sums), cuda_stream(stream));
    return cuda_launched("matmul's checksum", error);
}

const MatmulKernels matmul_cuda = {
    .open = open_kernels,
    .close = close_kernels,
    .multiply = multiply,
    .generate = generate,
    .checksum = checksum,
    .emulate = emulate,
    .take_emulated_share = take_emulated_share,
};
