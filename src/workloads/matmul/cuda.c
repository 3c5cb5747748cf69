#include "workloads/matmul/cuda.h"

#include "base/memory.h"
#include "gpu/cuda/blas.h"

#include <stdlib.h>

typedef struct {
    bool single, slow_fp64;
    Blas *blas; /* NULL for small sides */
} Kernels;

static void close_kernels(void *opaque) {
    blas_close(((Kernels *)opaque)->blas);
    free(opaque);
}

static void *open_kernels(const Gpu *gpu, const Product *shape, Error *error) {
    Kernels *kernels = memory_zeroed(1, sizeof *kernels);
    *kernels = (Kernels){.single = shape->single, .slow_fp64 = gpu_has_slow_fp64(&gpu->info)};
    if (product_is_small(shape) || (kernels->blas = blas_open(error)))
        return kernels;
    free(kernels);
    return NULL;
}

static bool multiply(void *opaque, const GpuProduct *product, GpuStream stream, Error *error) {
    const Kernels *kernels = opaque;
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
};
