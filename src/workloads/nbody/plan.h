/* How a job's bodies are cut into tiles. Every rank has the same plan. */
#pragma once

#include "workloads/nbody/arrays.h"
#include "workloads/precision.h"
#include "workloads/task.h"

enum { NBODY_LARGEST_TILE = 1024 };

typedef struct {
    Tiling tiling;
    bool single;
    bool is_small; /* one rank, which even the smallest tiles would leave half idle */
} NbodyPlan;

/* How many blocks keep one rank busy: on `gpu`, or (NULL) on its threads. */
int nbody_blocks_wanted(const GpuInfo *gpu, int threads);

/* `blocks_wanted` is the sum over the ranks. */
NbodyPlan nbody_plan(int bodies, bool single, int ranks, double blocks_wanted);

/* `blocks` is not empty. */
Batch nbody_batch(Patch patch, Range blocks);

/* Without the last tile's padding. */
Range nbody_bodies_in(Tiling tiling, Range tiles);

/* In bytes, for so many tiles. */
static inline size_t nbody_sums_size(const NbodyPlan *plan, int64_t tiles) {
    return (size_t)tiles * (size_t)plan->tiling.tile * SUM_PARTS * real_size(plan->single);
}

static inline size_t nbody_points_size(const NbodyPlan *plan, int64_t tiles) {
    return nbody_sums_size(plan, tiles) / SUM_PARTS * POINT_PARTS;
}

static inline size_t nbody_slot_size(const NbodyPlan *plan) {
    return (size_t)tiling_slot_values(plan->tiling) * real_size(plan->single);
}
