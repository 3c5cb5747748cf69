/* Memory, events, and work queued on streams. A buffer is its address. */
#include "gpu/cuda/cuda.h"
#include "gpu/cuda/driver.h"

#include <cuda_runtime_api.h>

#define FINISH "finish the GPU's work"
#define QUEUE "queue the GPU's work"
#define COPY "copy to or from the GPU"

static bool wait_for_all(const Gpu *gpu, Error *error) {
    (void)gpu;
    return cuda_ok(cudaDeviceSynchronize(), FINISH, error);
}

static bool wait_for_stream(GpuStream stream, Error *error) {
    return cuda_ok(cudaStreamSynchronize(cuda_stream(stream)), FINISH, error);
}

bool cuda_launched(const char *kernel, Error *error) {
    return cuda_ok(cudaGetLastError(), "launch the kernel", error) ||
           fail_within(error, "%s", kernel);
}

static bool allocate(const Gpu *gpu, size_t bytes, void **buffer, void **host, Error *error) {
    (void)gpu;
    void *memory;
    if (!cuda_ok(host ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes), "allocate it",
                 error))
        return false;
    *buffer = memory;
    if (host)
        *host = memory;
    return true;
}

static void release(const Gpu *gpu, void *buffer, void *host) {
    (void)gpu;
    (host ? cudaFreeHost : cudaFree)(buffer);
}

/* A buffer may be pinned host memory, so CUDA is left to find the direction. */
static bool copy(void *to, const void *from, size_t bytes, GpuStream stream, Error *error) {
    return cuda_ok(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cuda_stream(stream)), COPY,
                   error);
}

static bool upload(GpuPointer to, const void *from, size_t bytes, GpuStream stream, Error *error) {
    return copy(cuda_address(to), from, bytes, stream, error);
}

static bool download(void *to, GpuPointer from, size_t bytes, GpuStream stream, Error *error) {
    return copy(to, cuda_address(from), bytes, stream, error);
}

bool cuda_download_pieces(void *to, GpuPointer from, size_t stride, size_t bytes, size_t count,
                          GpuStream stream, Error *error) {
    return cuda_ok(cudaMemcpy2DAsync(to, bytes, cuda_address(from), stride, bytes, count,
                                     cudaMemcpyDefault, cuda_stream(stream)),
                   COPY, error);
}

static bool fill(GpuPointer to, int byte, size_t bytes, GpuStream stream, Error *error) {
    return cuda_ok(cudaMemsetAsync(cuda_address(to), byte, bytes, cuda_stream(stream)),
                   "clear GPU memory", error);
}

static bool create_event(GpuEvent *event, bool timed, Error *error) {
    cudaEvent_t created = NULL;
    cudaError_t status =
        cudaEventCreateWithFlags(&created, timed ? cudaEventDefault : cudaEventDisableTiming);
    *event = (GpuEvent)created;
    return cuda_ok(status, "create a GPU event", error);
}

static void destroy_event(GpuEvent event) {
    if (event)
        cudaEventDestroy((cudaEvent_t)event);
}

static bool record(GpuEvent event, GpuStream stream, Error *error) {
    return cuda_ok(cudaEventRecord((cudaEvent_t)event, cuda_stream(stream)), QUEUE, error);
}

static bool query(GpuEvent event, bool *reached, Error *error) {
    cudaError_t status = cudaEventQuery((cudaEvent_t)event);
    *reached = status == cudaSuccess;
    return status == cudaErrorNotReady || cuda_ok(status, FINISH, error);
}

static bool follow(GpuStream stream, GpuEvent event, Error *error) {
    return cuda_ok(cudaStreamWaitEvent(cuda_stream(stream), (cudaEvent_t)event, 0), QUEUE, error);
}

static bool add_seconds(GpuEvent start, GpuEvent end, double *seconds, Error *error) {
    float milliseconds;
    if (!cuda_ok(cudaEventSynchronize((cudaEvent_t)end), FINISH, error) ||
        !cuda_ok(cudaEventElapsedTime(&milliseconds, (cudaEvent_t)start, (cudaEvent_t)end),
                 "time the GPU's work", error))
        return false;
    *seconds += 1e-3 * milliseconds;
    return true;
}

const GpuCalls cuda_calls = {
    .open = cuda_open,
    .close = cuda_close,
    .add_stream = cuda_add_stream,
    .wait = wait_for_all,
    .wait_for_stream = wait_for_stream,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .fill = fill,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record = record,
    .query = query,
    .follow = follow,
    .add_seconds = add_seconds,
};
