#include "gpu/cuda/int8_batch.h"

#include "base/clock.h"

#include <cuda_runtime_api.h>
#include <math.h>

/* cuBLAS loads a kernel when it first needs it, so the first time says nothing. */
enum { TIMINGS = 3 };

bool int8_batch_open(Int8Batch *batch, const Gpu *gpu, Blas *blas, Error *error) {
    *batch = (Int8Batch){.gpu = gpu, .blas = blas};
    for (int i = 0; i < INT8_STREAMS; i++) {
        cudaStream_t stream;
        if (!cuda_ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream",
                     error))
            return false;
        batch->streams[i] = (GpuStream)stream;
        if (!gpu->calls->create_event(&batch->ends[i], false, error))
            return false;
    }
    return gpu->calls->create_event(&batch->start, false, error);
}

void int8_batch_close(Int8Batch *batch) {
    for (int i = 0; i < INT8_STREAMS && batch->streams[i]; i++) {
        cudaStreamDestroy(cuda_stream(batch->streams[i]));
        batch->gpu->calls->destroy_event(batch->ends[i]);
    }
    if (batch->start)
        batch->gpu->calls->destroy_event(batch->start);
}

static bool multiply_separately(const Int8Batch *batch, const Int8Products *products,
                                GpuStream stream, Error *error) {
    const GpuCalls *calls = batch->gpu->calls;
    if (!calls->record(batch->start, stream, error))
        return false;
    Int8Products one = *products;
    one.count = 1;
    for (int i = 0; i < products->count; i++) {
        const int lane = i % INT8_STREAMS;
        GpuStream side = batch->streams[lane];
        if ((i < INT8_STREAMS && !calls->follow(side, batch->start, error)) ||
            !blas_int8_products(batch->blas, &one, side, error))
            return false;
        if (i + INT8_STREAMS >= products->count &&
            !(calls->record(batch->ends[lane], side, error) &&
              calls->follow(stream, batch->ends[lane], error)))
            return false;
        one.a += (size_t)one.m * one.k;
        one.b += (size_t)one.n * one.k;
        one.c += (size_t)one.m * one.n;
    }
    return true;
}

bool int8_batch_multiply(const Int8Batch *batch, const Int8Products *products, GpuStream stream,
                         Error *error) {
    return batch->in_one_call ? blas_int8_products(batch->blas, products, stream, error)
                              : multiply_separately(batch, products, stream, error);
}

/* Infinite if it fails. */
static double seconds_for(const Int8Batch *batch, const Int8Products *products, GpuStream stream,
                          Error *error) {
    double least = INFINITY;
    for (int time = 0; time < TIMINGS; time++) {
        const double start = clock_now();
        if (!int8_batch_multiply(batch, products, stream, error) ||
            !batch->gpu->calls->wait_for_stream(stream, error))
            return INFINITY;
        least = fmin(least, clock_now() - start);
    }
    return least;
}

bool int8_batch_choose(Int8Batch *batch, const Int8Products *products, GpuStream stream,
                       Error *error) {
    batch->in_one_call = true; /* an older cuBLAS may refuse that */
    const double together = seconds_for(batch, products, stream, error);
    batch->in_one_call = false;
    const double apart = seconds_for(batch, products, stream, error);
    batch->in_one_call = together < apart;
    return isfinite(apart);
}
