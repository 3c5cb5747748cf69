/* For code that is written for CUDA alone. Only in a build with CUDA. */
#pragma once

#include "gpu/device.h"

/* What `cudaStream_t` is, for files that do without CUDA's headers. */
typedef struct CUstream_st *CudaStream;

static inline CudaStream cuda_stream(GpuStream stream) {
    return (CudaStream)stream;
}

static inline void *cuda_address(GpuPointer pointer) {
    return pointer.buffer ? (char *)pointer.buffer + pointer.offset : NULL;
}

/* True for cudaSuccess. `doing` completes "cannot ...". */
bool cuda_ok(int status, const char *doing, Error *error);

/* Call after a kernel's launcher. */
bool cuda_launched(const char *kernel, Error *error);

/* Queues the packing of `count` pieces of `bytes` each, which start `stride` bytes apart. */
bool cuda_download_pieces(void *to, GpuPointer from, size_t stride, size_t bytes, size_t count,
                          GpuStream stream, Error *error);
