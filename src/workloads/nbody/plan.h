/* How a job's pairs are cut up. Every rank has the same plan. */
#pragma once

#include "workloads/nbody/tiles.h"
#include "workloads/precision.h"
#include "workloads/task.h"

enum { NBODY_MOST_BANDS = 8, NBODY_LARGEST_TILE = 1024 };

/* Rows of tiles are taken in bands, and every rank does its share of every band. Later bands add
 * nothing to a band's bodies, so their sums can cross the network while the next is computed. */
typedef struct {
    Tiling tiling;
    int bands;
    bool single;
    bool is_small; /* one rank, which even the smallest tiles would leave half idle */
} NbodyPlan;

/* How many blocks keep one rank busy: on `gpu`, or (NULL) on its threads. */
int nbody_blocks_wanted(const GpuInfo *gpu, int threads);

/* `blocks_wanted` is the sum over the ranks. */
NbodyPlan nbody_plan(int bodies, bool single, int ranks, double blocks_wanted);

Range nbody_band_blocks(const NbodyPlan *plan, int band);
/* As indices into an array of sums. */
Range nbody_band_values(const NbodyPlan *plan, int band);

/* `blocks` is not empty. */
Batch nbody_batch(const NbodyPlan *plan, Range blocks);

static inline size_t nbody_padded_bodies(const NbodyPlan *plan) {
    return (size_t)plan->tiling.tiles * (size_t)plan->tiling.tile;
}

static inline size_t nbody_sums_size(const NbodyPlan *plan) {
    return nbody_padded_bodies(plan) * SUM_PARTS * real_size(plan->single);
}

static inline size_t nbody_slot_size(const NbodyPlan *plan) {
    return (size_t)tiling_slot_values(plan->tiling) * real_size(plan->single);
}
