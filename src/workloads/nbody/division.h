/* Which rank owns which bodies, and which computes which pairs. The tiles are dealt out to the
 * nodes as groups, and a node's group to its ranks in the same way. All ranks work out the same
 * division, without messages. */
#pragma once

#include "workloads/nbody/tiles.h"
#include "workloads/task.h"

typedef LIST(Patch) Patches;

typedef struct {
    int node;  /* the lowest rank on it */
    Range own; /* tiles, possibly none */
    /* Besides the pairs within `own`, in the order of computing. The rows belong to other ranks. */
    Patches patches;
} RankWork;

typedef struct {
    int ranks;
    RankWork *work;
} Division;

/* `nodes` and `shares` have an entry for each rank. */
Division division_create(int tiles, int ranks, const int *nodes, const double *shares);
void division_free(Division *division);

#define AUTO_DIVISION __attribute__((cleanup(division_free)))
