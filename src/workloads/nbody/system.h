/* A rank's own bodies at one step, with all that goes into their forces. */
#pragma once

#include "workloads/nbody/body.h"
#include "workloads/task.h"

typedef struct {
    double kinetic, potential, momentum[3];
    double motion; /* the sum of the momenta's sizes */
} NbodyTotals;

static inline double totals_energy(const NbodyTotals *totals) {
    return totals->kinetic + totals->potential;
}

typedef struct {
    Body *bodies;
    int first, count; /* which of the job's bodies those are */
    int total;        /* in the job */
    int64_t step;
    double dt, softening, gravity;
    bool single;
    NbodyFrame frame;
} NbodySystem;

static inline Range system_range(const NbodySystem *system) {
    return (Range){system->first, system->first + system->count};
}

/* All ranks call it together. `task` is NULL where the system is whole. */
void system_choose_frame(NbodySystem *system, Task *task);

NbodyView system_view(const NbodySystem *system);

/* What the kernels see: rounded to the precision of the run. */
double system_point_part(const NbodySystem *system, const NbodyView *view, int body, int part);
double system_softening_squared(const NbodySystem *system);

/* All but the potential energy. */
NbodyTotals system_totals(const NbodySystem *system);

/* Relative changes. */
double totals_energy_drift(const NbodyTotals *start, const NbodyTotals *end);
double totals_momentum_drift(const NbodyTotals *start, const NbodyTotals *end);

typedef enum { MODEL_PLUMMER = 1, MODEL_CUBE } NbodyModel;

/* The bodies are already allocated. */
void system_generate(NbodySystem *system, NbodyModel model, uint64_t seed);
