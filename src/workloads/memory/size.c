#include "workloads/memory/size.h"

#include "node/memory.h"
#include "node/topology.h"

#include <math.h>

/* For a node, or a GPU: many times any board's caches, and within a 2 GB Nano's free memory. */
#define LEAST_BYTES 0x1.8p28
/* Enough that on the fastest GPUs a launch costs under 2% of a kernel's time. */
#define MOST_ON_A_GPU 0x1.8p31
/* STREAM's rule is that each of the three arrays has four times the caches' size. */
#define TIMES_THE_CACHES 12

double stream_planned_bytes(int64_t bytes, const Settings *settings, const GpuInfo *gpu) {
    if (bytes != COUNT_AUTO)
        return (double)bytes;
    /* A GPU's cache grows with its memory, and is under a hundredth of it. */
    return gpu ? fmin(fmax((double)gpu->memory / 8, LEAST_BYTES), MOST_ON_A_GPU)
               : LEAST_BYTES * settings->nodes / settings->ranks;
}

double stream_bytes(int64_t bytes, Task *task, int neighbours) {
    double own = stream_planned_bytes(bytes, task->settings, task->gpu ? &task->gpu->info : NULL);
    if (task->gpu)
        return own;
    const double wanted = ceil(TIMES_THE_CACHES * topology_cache_bytes() / neighbours);
    /* Planning has not counted this growth, so it takes only a part of what is free. */
    if (bytes == COUNT_AUTO)
        own = fmax(own, fmin(wanted, node_memory_available() / 4 / neighbours));
    if (own < wanted)
        task_warn(task,
                  "the arrays on %s are not well past its caches, which may raise the figures; "
                  "that takes bytes=%.0f",
                  task->host, wanted);
    return own;
}
