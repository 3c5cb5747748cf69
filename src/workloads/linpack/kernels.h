/* CUDA's kernels, which backend.h describes. Each is only queued. */
#pragma once

#include "gpu/cuda/cuda.h"
#include "gpu/matrix.h"

void linpack_copy_rows(Matrix to, Matrix from, const int *moves, int count, CudaStream stream);
void linpack_transpose(Matrix to, Matrix from, CudaStream stream);
void linpack_narrow(Matrix to, Matrix from, const double *scales, CudaStream stream);

/* Splits each of scale * from into two half-precision numbers, whose sum has 22 of its 24 bits.
 * `to` gets three matrices of halves, one below another: the low parts as number `low`, and the
 * high parts as the other two. Its stride must be even. */
void linpack_split(Matrix to, Matrix from, float scale, int low, CudaStream stream);
