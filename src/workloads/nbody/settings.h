/* The keys, and what follows from them before anything runs. */
#pragma once

#include "workloads/common_keys.h"
#include "workloads/nbody/system.h"
#include "workloads/workload.h"

typedef struct {
    int64_t bodies, steps, seed, snapshot_every;
    NbodyModel model;
    double dt, softening, gravity, max_energy_drift;
    Precision precision;
    const char *input, *output;
} NbodySettings;

static inline NbodySettings *nbody_settings(const Settings *settings) {
    return settings->own;
}

extern const Key nbody_keys[];

bool nbody_resolve(Settings *settings, const Planning *planning, Error *error);
int64_t nbody_most_ranks(const Settings *settings);
MemoryNeed nbody_memory(const Settings *settings, double share, const GpuInfo *gpu);
double nbody_work(const Settings *settings);

/* Whole, but with no bodies yet. */
NbodySystem nbody_system(const Settings *settings);

/* Reads or generates the system's own bodies of step 0, which are the caller's to free. All ranks
 * call it together. */
bool nbody_load(Task *task, NbodySystem *system, Error *error);
