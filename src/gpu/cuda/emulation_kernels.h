/* The launchers in emulation_kernels.cu. Each queues one kernel. */
#pragma once

#include "gpu/cuda/cuda.h"
#include "gpu/cuda/residues.h"

/* Rows of A, or columns of B. One of the two strides is 1. */
typedef struct {
    const double *first;
    int count, depth;
    int64_t stride, step; /* to the next vector, and to its next element */
    int *exponents;       /* of each */
} Vectors;

/* Where the dot products of two panels go. */
typedef struct {
    double *first;
    int64_t stride;
    bool accumulate, negate;
    unsigned long long *native_work; /* multiply-adds are added to it */
} Results;

void emulation_launch_scale(Vectors vectors, CudaStream stream);

/* Into PLANES matrices, one after another, that have a row for each vector and are padded as
 * emulation_plan.h says. */
void emulation_launch_convert(Vectors vectors, int8_t *planes, CudaStream stream);

/* From PLANES matrices by columns, which are `rows` high and `plane` elements apart. */
void emulation_launch_join(Vectors a, Vectors b, const int32_t *products, int rows, int plane,
                           Results results, CudaStream stream);
