/* cuBLAS, which is opened only when a job needs it. Only in a build with CUDA. */
#pragma once

#include "gpu/cuda/cuda.h"
#include "gpu/matrix.h"

#include <stdint.h>

typedef struct cublasContext Blas;

/* On the current device. Close accepts NULL. */
Blas *blas_open(Error *error);
void blas_close(Blas *blas);

/* C = A B, or C -= A B, in device memory and by columns. C is m x n, and k is at least 1. */
typedef struct {
    int m, n, k;
    const double *a, *b;
    double *c;
    int lda, ldb, ldc;
    bool transpose_a, transpose_b, subtract;
} DoubleProduct;

/* c[i] = a[i]' b[i] for `count` matrices by columns with no gaps. c is m x n, and the sides are
 * multiples of 16. Tensor cores take INT8 only with just that operand transposed. */
typedef struct {
    int m, n, k, count;
    const int8_t *a, *b;
    int32_t *c;
} Int8Products;

/* Each queues one call. */
bool blas_double_product(Blas *blas, const DoubleProduct *product, GpuStream stream, Error *error);
bool blas_int8_products(Blas *blas, const Int8Products *products, GpuStream stream, Error *error);

/* Queues c[i] = a[i] b[i] for `count` matrices in C order with no gaps: a is rows x inner, and b is
 * inner x columns. Single precision is true FP32, since TF32 is never switched on. */
bool blas_gemm(Blas *blas, bool single, int rows, int columns, int inner, int count, const void *a,
               const void *b, void *c, GpuStream stream, Error *error);

/* The rest are queued on this stream. An apostrophe marks a transpose. */
bool blas_use_stream(Blas *blas, GpuStream stream, Error *error);

/* c -= a' b */
bool blas_subtract_product(Blas *blas, Matrix c, Matrix a, Matrix b, Error *error);

/* c -= scale a' b on tensor cores, where a and b hold half-precision numbers and c floats. */
bool blas_subtract_half_product(Blas *blas, Matrix c, Matrix a, Matrix b, float scale,
                                Error *error);

/* y = a x */
bool blas_multiply_vector(Blas *blas, Matrix a, GpuPointer x, GpuPointer y, Error *error);

/* In place, with `factors` as LAPACK's getrf leaves them: L, with ones on its diagonal, and U, by
 * columns. The first solves L x = b for all of b's columns. */
bool blas_solve_lower(Blas *blas, Matrix factors, Matrix b, Error *error);
bool blas_solve_vector(Blas *blas, Matrix factors, bool is_lower, GpuPointer x, Error *error);
