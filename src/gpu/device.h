/* An open GPU: its memory, streams and events, under any driver. */
#pragma once

#include "gpu/gpu.h"

/* Work on one stream is done in order. */
typedef struct GpuQueue *GpuStream;
/* A point in a stream's work, which the host or another stream can wait for. */
typedef struct GpuMarker *GpuEvent;

/* A place in device memory. Only the driver knows what a buffer is, so the offset is apart. */
typedef struct {
    void *buffer;
    size_t offset;
} GpuPointer;

static inline GpuPointer gpu_advance(GpuPointer pointer, size_t bytes) {
    pointer.offset += bytes;
    return pointer;
}

enum { GPU_MOST_ADDED_STREAMS = 3 };

typedef struct {
    GpuInfo info;
    const struct GpuCalls *calls;
    void *context;    /* the driver's own */
    bool outside_mps; /* for certain: CUDA can tell only from 12.3 on */
    int stream_count;
    GpuStream streams[GPU_MOST_STREAMS + GPU_MOST_ADDED_STREAMS];
} Gpu;

/* Whatever takes a stream is queued on it, and host memory must stay until it is done. */
typedef struct GpuCalls {
    /* Fills in the Gpu, and makes the device this thread's. Close also follows a failure. */
    bool (*open)(Gpu *gpu, int index, Error *error);
    void (*close)(Gpu *gpu);
    /* One more in `streams`. Where the driver has priorities, an urgent one's kernels go first. */
    bool (*add_stream)(Gpu *gpu, bool is_urgent, Error *error);
    bool (*wait)(const Gpu *gpu, Error *error); /* for all streams */
    bool (*wait_for_stream)(GpuStream stream, Error *error);

    /* Use gpu_array_create() in place of these. With `host`, the buffer is pinned host memory. */
    bool (*allocate)(const Gpu *gpu, size_t bytes, void **buffer, void **host, Error *error);
    void (*release)(const Gpu *gpu, void *buffer, void *host);

    bool (*upload)(GpuPointer to, const void *from, size_t bytes, GpuStream stream, Error *error);
    bool (*download)(void *to, GpuPointer from, size_t bytes, GpuStream stream, Error *error);
    bool (*fill)(GpuPointer to, int byte, size_t bytes, GpuStream stream, Error *error);

    bool (*create_event)(GpuEvent *event, bool timed, Error *error);
    void (*destroy_event)(GpuEvent event); /* accepts NULL */
    bool (*record)(GpuEvent event, GpuStream stream, Error *error);
    bool (*query)(GpuEvent event, bool *reached, Error *error);
    /* Holds back what is queued on the stream from now on. */
    bool (*follow)(GpuStream stream, GpuEvent event, Error *error);
    /* Between two timed events. It waits for `end`. */
    bool (*add_seconds)(GpuEvent start, GpuEvent end, double *seconds, Error *error);
} GpuCalls;

Gpu *gpu_open(GpuApi api, int index, int stream_count, Error *error);
void gpu_close(Gpu *gpu); /* accepts NULL */

typedef enum {
    GPU_ON_DEVICE,
    /* Also in pinned host memory, so that copies overlap kernels. Below capability 7.2 a Jetson's
     * CPU does not cache that, so compute elsewhere. */
    GPU_MIRRORED,
    /* For data that kernels touch once: in pinned memory alone if the driver can, else mirrored. */
    GPU_SHARED,
} GpuResidence;

typedef struct {
    GpuPointer device; /* for kernels */
    char *host;        /* NULL if it is only on the device */
    void *pinned;      /* the buffer behind `host` */
} GpuArray;

static inline bool gpu_array_is_mirrored(const GpuArray *array) {
    return array->host && array->pinned != array->device.buffer;
}

/* Destroy accepts an array that is all zero, or whose creation failed. */
bool gpu_array_create(const Gpu *gpu, GpuArray *array, size_t bytes, GpuResidence residence,
                      Error *error);
void gpu_array_destroy(const Gpu *gpu, GpuArray *array);

/* These queue a copy between the two sides of a mirrored array, and do nothing for others. */
bool gpu_array_upload(const Gpu *gpu, const GpuArray *array, size_t offset, size_t bytes,
                      GpuStream stream, Error *error);
bool gpu_array_download(const Gpu *gpu, const GpuArray *array, size_t offset, size_t bytes,
                        GpuStream stream, Error *error);

/* Fills both sides: the host's at once, and the device's on the stream. */
bool gpu_array_fill(const Gpu *gpu, const GpuArray *array, int byte, size_t bytes, GpuStream stream,
                    Error *error);

/* Copies that wait until they are done, for any host memory. */
bool gpu_write(const Gpu *gpu, GpuPointer to, const void *from, size_t bytes, GpuStream stream,
               Error *error);
bool gpu_read(const Gpu *gpu, void *to, GpuPointer from, size_t bytes, GpuStream stream,
              Error *error);
