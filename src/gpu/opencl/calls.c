/* Contexts, memory, events, and work queued on streams. */
#include "gpu/opencl/driver.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define FINISH "finish the GPU's work"
#define QUEUE "queue the GPU's work"
#define COPY "copy to or from the GPU"

/* OpenCL's own events are made by queueing, so this holds the latest. */
struct GpuMarker {
    ClEvent latest;
};

static bool open_gpu(Gpu *gpu, int index, Error *error) {
    OpenclDevice device;
    if (!opencl_find_one(index, &device, error))
        return false;
    OpenclContext *own = gpu->context = memory_zeroed(1, sizeof *own);
    int status;
    gpu->info = device.info;
    own->device = device.id;
    own->context = cl.CreateContext(NULL, 1, &device.id, NULL, NULL, &status);
    return opencl_ok(status, "open the GPU", error);
}

static bool add_stream(Gpu *gpu, bool is_urgent, Error *error) {
    (void)is_urgent;
    const OpenclContext *own = gpu->context;
    uint64_t offered = 0;
    int status;
    cl.GetDeviceInfo(own->device, CL_DEVICE_QUEUE_PROPERTIES, sizeof offered, &offered, NULL);
    gpu->streams[gpu->stream_count] = cl.CreateCommandQueue(
        own->context, own->device, offered & CL_QUEUE_PROFILING_ENABLE, &status);
    gpu->stream_count += status == CL_SUCCESS;
    return opencl_ok(status, "open the GPU", error);
}

static bool wait_for_stream(GpuStream stream, Error *error) {
    return opencl_ok(cl.Finish(stream), FINISH, error);
}

/* A driver may hold work back until its queue is flushed. */
static bool wait_for_all(const Gpu *gpu, Error *error) {
    for (int i = 0; i < gpu->stream_count; i++)
        if (!opencl_ok(cl.Flush(gpu->streams[i]), QUEUE, error))
            return false;
    for (int i = 0; i < gpu->stream_count; i++)
        if (!wait_for_stream(gpu->streams[i], error))
            return false;
    return true;
}

static void close_gpu(Gpu *gpu) {
    OpenclContext *own = gpu->context;
    Error unused;
    if (!own)
        return;
    wait_for_all(gpu, &unused);
    opencl_release_programs(own);
    for (int i = 0; i < gpu->stream_count; i++)
        cl.ReleaseCommandQueue(gpu->streams[i]);
    if (own->context)
        cl.ReleaseContext(own->context);
    free(own);
}

/* Pinned memory is a buffer of the driver's that stays mapped. */
static bool allocate(const Gpu *gpu, size_t bytes, void **buffer, void **host, Error *error) {
    const OpenclContext *own = gpu->context;
    int status;
    *buffer = cl.CreateBuffer(own->context, CL_MEM_READ_WRITE | (host ? CL_MEM_ALLOC_HOST_PTR : 0),
                              bytes, NULL, &status);
    if (status != CL_SUCCESS || !host)
        return opencl_ok(status, "allocate it", error);
    *host = cl.EnqueueMapBuffer(gpu->streams[0], *buffer, true, CL_MAP_READ_AND_WRITE, 0, bytes,
                                CL_NO_EVENTS, &status);
    if (status != CL_SUCCESS)
        cl.ReleaseMemObject(*buffer);
    return opencl_ok(status, "allocate it", error);
}

static void release(const Gpu *gpu, void *buffer, void *host) {
    Error unused;
    /* The driver keeps a buffer while it is in use, but not the host memory of a copy. */
    if (host && wait_for_all(gpu, &unused)) {
        cl.EnqueueUnmapMemObject(gpu->streams[0], buffer, host, CL_NO_EVENTS);
        cl.Finish(gpu->streams[0]);
    }
    cl.ReleaseMemObject(buffer);
}

/* OpenCL refuses to copy or fill no bytes. */
static bool upload(GpuPointer to, const void *from, size_t bytes, GpuStream stream, Error *error) {
    return bytes == 0 || opencl_ok(cl.EnqueueWriteBuffer(stream, to.buffer, false, to.offset, bytes,
                                                         from, CL_NO_EVENTS),
                                   COPY, error);
}

static bool download(void *to, GpuPointer from, size_t bytes, GpuStream stream, Error *error) {
    return bytes == 0 || opencl_ok(cl.EnqueueReadBuffer(stream, from.buffer, false, from.offset,
                                                        bytes, to, CL_NO_EVENTS),
                                   COPY, error);
}

/* Some drivers store one pattern at a time, so it is as wide as can be. */
static bool fill(GpuPointer to, int byte, size_t bytes, GpuStream stream, Error *error) {
    unsigned char pattern[16];
    size_t width = sizeof pattern;
    memset(pattern, byte, width);
    while ((to.offset | bytes) % width)
        width /= 2;
    return bytes == 0 || opencl_ok(cl.EnqueueFillBuffer(stream, to.buffer, pattern, width,
                                                        to.offset, bytes, CL_NO_EVENTS),
                                   "clear GPU memory", error);
}

static bool create_event(GpuEvent *event, bool timed, Error *error) {
    (void)timed, (void)error;
    *event = memory_zeroed(1, sizeof **event);
    return true;
}

static void destroy_event(GpuEvent event) {
    if (event && event->latest)
        cl.ReleaseEvent(event->latest);
    free(event);
}

static bool record(GpuEvent event, GpuStream stream, Error *error) {
    if (event->latest)
        cl.ReleaseEvent(event->latest);
    event->latest = NULL;
    return opencl_ok(cl.EnqueueMarkerWithWaitList(stream, 0, NULL, &event->latest), QUEUE, error) &&
           opencl_ok(cl.Flush(stream), QUEUE, error);
}

/* A negative state is the error that ended the work. */
static bool query(GpuEvent event, bool *reached, Error *error) {
    int state = CL_COMPLETE;
    int status = cl.GetEventInfo(event->latest, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                 &state, NULL);
    *reached = state == CL_COMPLETE;
    return opencl_ok(state < 0 ? state : status, FINISH, error);
}

static bool follow(GpuStream stream, GpuEvent event, Error *error) {
    return !event->latest ||
           opencl_ok(cl.EnqueueBarrierWithWaitList(stream, 1, &event->latest, NULL), QUEUE, error);
}

/* 0 from a driver that keeps no times. */
static uint64_t nanoseconds_at(GpuEvent event) {
    uint64_t time = 0;
    cl.GetEventProfilingInfo(event->latest, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
    return time;
}

static bool add_seconds(GpuEvent start, GpuEvent end, double *seconds, Error *error) {
    if (!opencl_ok(cl.WaitForEvents(1, &end->latest), FINISH, error))
        return false;
    const uint64_t from = nanoseconds_at(start), to = nanoseconds_at(end);
    *seconds += from > 0 && to > from ? 1e-9 * (double)(to - from) : 0;
    return true;
}

const GpuCalls opencl_calls = {
    .open = open_gpu,
    .close = close_gpu,
    .add_stream = add_stream,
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
