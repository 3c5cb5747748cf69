/* A rank's three arrays on one kind of device. */
#pragma once

#include "workloads/memory/stream.h"
#include "workloads/task.h"

typedef struct {
    /* Fills arrays of `length` elements each, and readies the kernels. */
    void *(*create)(const Task *task, int64_t length, Error *error);
    /* Over the whole arrays; returns when it is done. */
    bool (*run)(void *state, StreamKernel kernel, Error *error);
    bool (*count_wrong)(void *state, int64_t passes, int64_t *wrong, Error *error);
    void (*destroy)(void *state);
} StreamBackend;

extern const StreamBackend stream_cpu, stream_gpu;

/* The elements of each array that a GPU rank has on the host at a time. */
enum { STREAM_STAGED = 1 << 20 };
