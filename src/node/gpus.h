/* This machine's GPUs, under every driver. */
#pragma once

#include "node/node.h"

/* Starting a driver takes a while, so only those that a job may use are asked. */
#define GPU_SEARCH_WORDS "cuda first all"
typedef enum {
    SEARCH_NO_GPUS,
    SEARCH_CUDA,
    SEARCH_FIRST, /* OpenCL too, unless CUDA has found one */
    SEARCH_ALL,
} GpuSearch;

/* Sets the node's `gpus` and what goes with them. A device that two drivers see is listed once. */
void gpus_find(Node *node, GpuSearch search);

/* The process that gpus_find() starts, to ask OpenCL. */
#define GPUS_OPENCL_ROLE "_opencl"
int gpus_opencl_main(void);
