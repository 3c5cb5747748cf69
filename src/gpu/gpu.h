/* CUDA behind a C header: devices, streams and memory. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* For a table entry that exists only in a build with CUDA. */
#ifdef HAVE_CUDA
#define IF_CUDA(pointer) (pointer)
#else
#define IF_CUDA(pointer) NULL
#endif

enum { GPU_MOST_DEVICES = 64, GPU_MOST_STREAMS = 32 };

typedef struct {
    char name[80];
    char uuid[48];  /* the same in every process, whatever CUDA_VISIBLE_DEVICES calls the device */
    char pci[16];   /* empty where the GPU has no real address, as on a Jetson */
    int capability; /* 53 for sm_53 */
    int multiprocessors;
    int threads_per_multiprocessor;
    int fp64_slowdown; /* how many times slower double is than single */
    size_t memory;
    bool integrated; /* shares the CPU's memory */
    bool watchdog;   /* kills long kernels */
} GpuInfo;

/* True of every Jetson. Some kernels then spend other instructions to save FP64 ones. */
static inline bool gpu_has_slow_fp64(const GpuInfo *gpu) {
    return gpu->fp64_slowdown >= 16;
}

/* The visible devices, without creating a context. With 0, `why_none` has the cause and remedy. */
int gpu_list(GpuInfo devices[GPU_MOST_DEVICES], Error *why_none);

/* "13.0", or "" in a build without CUDA. */
const char *gpu_runtime_version(void);

typedef struct CUstream_st *GpuStream;

typedef struct {
    GpuInfo info;
    bool outside_mps; /* for certain: CUDA can tell only from 12.3 on */
    int stream_count;
    GpuStream streams[GPU_MOST_STREAMS];
} Gpu;

/* Makes the device this thread's current one. */
Gpu *gpu_open(int index, int stream_count, Error *error);
void gpu_close(Gpu *gpu);

/* Waits for all that this process has queued. */
bool gpu_wait(Error *error);

/* What follows exists only in a build with CUDA. */

bool gpu_wait_for_stream(GpuStream stream, Error *error);

/* Call after a kernel's launcher. */
bool gpu_launched(const char *kernel, Error *error);

void *gpu_alloc(size_t bytes, Error *error);
void gpu_free(void *memory);

/* Host memory that copies can overlap with kernels. Below capability 7.2 a Jetson's CPU does not
 * cache it, so compute elsewhere. */
void *gpu_alloc_pinned(size_t bytes, Error *error);
void gpu_free_pinned(void *memory);

/* Queued on the stream. Either side of a copy may be host or device memory. */
bool gpu_copy(void *to, const void *from, size_t bytes, GpuStream stream, Error *error);
bool gpu_zero(void *memory, size_t bytes, GpuStream stream, Error *error);
bool gpu_fill(void *memory, int byte, size_t bytes, GpuStream stream, Error *error);
/* Packs `count` pieces of `bytes` each, which start `stride` bytes apart. */
bool gpu_gather(void *to, const void *from, size_t stride, size_t bytes, size_t count,
                GpuStream stream, Error *error);

/* A point in a stream's work, which the host or another stream can wait for. */
typedef struct CUevent_st *GpuEvent;

bool gpu_event_create(GpuEvent *event, Error *error);
void gpu_event_destroy(GpuEvent event);
bool gpu_event_record(GpuEvent event, GpuStream stream, Error *error);
bool gpu_event_query(GpuEvent event, bool *reached, Error *error);
/* Holds back what is queued on the stream from now on. */
bool gpu_stream_follow(GpuStream stream, GpuEvent event, Error *error);

/* Events that also note the time. Adding the seconds between two waits for `end`. */
bool gpu_event_create_timed(GpuEvent *event, Error *error);
bool gpu_event_add_seconds(GpuEvent start, GpuEvent end, double *seconds, Error *error);
