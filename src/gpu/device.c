#include "gpu/device.h"

#include "base/memory.h"
#include "base/number.h"

#include <stdlib.h>
#include <string.h>

Gpu *gpu_open(GpuApi api, int index, int stream_count, Error *error) {
    const GpuDriver *driver = gpu_driver(api);
    if (!driver->calls) {
        error_set(error, "this clusterrun was built without %s", driver->title);
        return NULL;
    }
    Gpu *gpu = memory_zeroed(1, sizeof *gpu);
    gpu->calls = driver->calls;
    bool ok = gpu->calls->open(gpu, index, error);
    while (ok && gpu->stream_count < stream_count)
        ok = gpu->calls->add_stream(gpu, false, error);
    if (ok)
        return gpu;
    gpu_close(gpu);
    return NULL;
}

void gpu_close(Gpu *gpu) {
    if (gpu)
        gpu->calls->close(gpu);
    free(gpu);
}

bool gpu_array_create(const Gpu *gpu, GpuArray *array, size_t bytes, GpuResidence residence,
                      Error *error) {
    const bool in_place = residence == GPU_SHARED && gpu_driver(gpu->info.api)->maps_host_memory;
    void *host = NULL;
    memset(array, 0, sizeof *array);
    bytes = bytes ? bytes : 1;
    const bool ok =
        (residence == GPU_ON_DEVICE ||
         gpu->calls->allocate(gpu, bytes, &array->pinned, &host, error)) &&
        (in_place || gpu->calls->allocate(gpu, bytes, &array->device.buffer, NULL, error));
    array->host = host;
    if (in_place)
        array->device.buffer = array->pinned;
    return ok || fail_within(error, "%s of memory for the GPU", label_bytes((double)bytes).text);
}

void gpu_array_destroy(const Gpu *gpu, GpuArray *array) {
    if (array->device.buffer && array->device.buffer != array->pinned)
        gpu->calls->release(gpu, array->device.buffer, NULL);
    if (array->host)
        gpu->calls->release(gpu, array->pinned, array->host);
    memset(array, 0, sizeof *array);
}

bool gpu_array_upload(const Gpu *gpu, const GpuArray *array, size_t offset, size_t bytes,
                      GpuStream stream, Error *error) {
    return !gpu_array_is_mirrored(array) ||
           gpu->calls->upload(gpu_advance(array->device, offset), array->host + offset, bytes,
                              stream, error);
}

bool gpu_array_download(const Gpu *gpu, const GpuArray *array, size_t offset, size_t bytes,
                        GpuStream stream, Error *error) {
    return !gpu_array_is_mirrored(array) ||
           gpu->calls->download(array->host + offset, gpu_advance(array->device, offset), bytes,
                                stream, error);
}

bool gpu_array_fill(const Gpu *gpu, const GpuArray *array, int byte, size_t bytes, GpuStream stream,
                    Error *error) {
    if (array->host)
        memset(array->host, byte, bytes);
    return array->device.buffer == array->pinned ||
           gpu->calls->fill(array->device, byte, bytes, stream, error);
}

bool gpu_write(const Gpu *gpu, GpuPointer to, const void *from, size_t bytes, GpuStream stream,
               Error *error) {
    return gpu->calls->upload(to, from, bytes, stream, error) &&
           gpu->calls->wait_for_stream(stream, error);
}

bool gpu_read(const Gpu *gpu, void *to, GpuPointer from, size_t bytes, GpuStream stream,
              Error *error) {
    return gpu->calls->download(to, from, bytes, stream, error) &&
           gpu->calls->wait_for_stream(stream, error);
}
