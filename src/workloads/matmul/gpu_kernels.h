/* matmul's kernels under one driver. */
#pragma once

#include "gpu/cuda/emulation_plan.h"
#include "workloads/matmul/product.h"

/* Kernels move whole vectors of this many bytes. So operands start at a multiple of it, as any
 * MATMUL_GPU_STEP matrices do, and the last vector may reach past an operand's end. */
enum { MATMUL_GPU_VECTOR = 16, MATMUL_GPU_STEP = 4 };

typedef struct {
    Product shape; /* with no operands */
    GpuPointer a, b, c;
} GpuProduct;

/* What takes a stream is queued on it. */
typedef struct {
    /* For the parts of a job of this shape: compiles kernels, or loads a library. */
    void *(*open)(const Gpu *gpu, const Product *shape, Error *error);
    void (*close)(void *kernels);
    bool (*multiply)(void *kernels, const GpuProduct *product, GpuStream stream, Error *error);
    /* Makes so many `elements` of a generated operand. */
    bool (*generate)(void *kernels, uint64_t sequence, Range elements, GpuPointer to,
                     GpuStream stream, Error *error);
    /* The checksum of `elements` of C, which start at `c`, as `blocks` partial sums in double. */
    bool (*checksum)(void *kernels, GpuPointer c, Range elements, int blocks, GpuPointer sums,
                     GpuStream stream, Error *error);

    /* These two are NULL where FP64 cannot be emulated. The first has `multiply` do so from now on;
     * with a `trial`, whose results it spoils, only if that is faster. */
    bool (*emulate)(void *kernels, EmulationRoom room, const GpuProduct *trial, GpuStream stream,
                    bool *emulates, Error *error);
    /* Of the work since the last call. */
    bool (*take_emulated_share)(void *kernels, double *share, Error *error);
} MatmulKernels;

extern const MatmulKernels matmul_cuda, matmul_opencl;
