/* CLBlast, which is opened only when a job needs it. */
#pragma once

#include "gpu/matrix.h"

/* c[i] = a[i] b[i] for `count` matrices in C order with no gaps: a is rows x inner, and b is
 * inner x columns. */
typedef struct {
    bool single;
    bool batched; /* CLBlast compiles its kernels for either kind of call when it first meets it */
    int rows, columns, inner;
    size_t count;
    GpuPointer a, b, c;
} ClblastGemm;

bool clblast_open(Error *error);
bool clblast_gemm(const ClblastGemm *gemm, GpuStream stream, Error *error);

/* c -= a' b, where a' is the transpose. */
bool clblast_subtract_product(Matrix c, Matrix a, Matrix b, GpuStream stream, Error *error);
