/* How much memory a job may take on this machine. */
#pragma once

#include "node/node.h"

/* The bytes that a job may still take here: the smaller of MemAvailable, with the GPU driver's pool
 * where that is shown, and what this process's cgroup and its ancestors allow. Swap does not count,
 * since a GPU cannot use it. */
double node_memory_available(void);

/* The part of MemAvailable that a board's GPU driver cannot allocate from, or NAN. */
double node_memory_not_for_gpu(const Board *board);

/* What that GPU's BLAS takes beyond what workloads allow for it. */
double node_extra_blas_bytes(const Node *node, const GpuInfo *gpu);
