/* Several INT8 products, by whichever way cuBLAS is faster on this GPU. One batched call saves
 * launches, but its kernel can be four times slower, as on a slice under MPS. Only in a build with
 * CUDA. */
#pragma once

#include "gpu/cuda/blas.h"

/* Separate products are spread over streams, since one alone leaves multiprocessors idle. */
enum { INT8_STREAMS = 4 };

typedef struct {
    const Gpu *gpu;
    Blas *blas;
    bool in_one_call;
    GpuStream streams[INT8_STREAMS];
    GpuEvent start, ends[INT8_STREAMS];
} Int8Batch;

/* It borrows `blas`. Close accepts one that failed to open, or is all zeros. */
bool int8_batch_open(Int8Batch *batch, const Gpu *gpu, Blas *blas, Error *error);
void int8_batch_close(Int8Batch *batch);

/* Sets `in_one_call` by timing these products. */
bool int8_batch_choose(Int8Batch *batch, const Int8Products *products, GpuStream stream,
                       Error *error);

bool int8_batch_multiply(const Int8Batch *batch, const Int8Products *products, GpuStream stream,
                         Error *error);
