/* cuBLAS, which is opened only when a job needs it. Only in a build with CUDA. */
#pragma once

#include "gpu/cuda/cuda.h"

typedef struct cublasContext Blas;

/* On the current device. Close accepts NULL. */
Blas *blas_open(Error *error);
void blas_close(Blas *blas);

/* Queues c[i] = a[i] b[i] for `count` matrices in C order with no gaps: a is rows x inner, and b is
 * inner x columns. Single precision is true FP32, since TF32 is never switched on. */
bool blas_gemm(Blas *blas, bool single, int rows, int columns, int inner, int count, const void *a,
               const void *b, void *c, GpuStream stream, Error *error);
