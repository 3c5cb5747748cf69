/* Kick-drift-kick leapfrog on one rank's device, in step with the other ranks. */
#pragma once

#include "workloads/nbody/evaluation.h"
#include "workloads/nbody/system.h"

typedef struct {
    Task *task;
    NbodySystem *system; /* its bodies are as of the last engine_start or engine_fetch */
    Evaluator *evaluator;
    Range steps;            /* of the whole run */
    int64_t fault_interval; /* the steps between two looks for a fault */
    int64_t checked_step;   /* the bodies are saved before it; engine_start makes it the last */

    /* Of the device's saved bodies. The step is -1 until they are saved. */
    int64_t saved_step;
    bool saved_is_open;
} NbodyEngine;

/* Takes over the schedule. The system holds the schedule's own bodies. */
NbodyEngine *engine_create(Task *task, NbodyPlan plan, Schedule schedule, NbodySystem *system,
                           Error *error);
void engine_destroy(NbodyEngine *engine);

/* All ranks call these together. Bodies and forces are the rank's own. */

/* Puts the system on the device, and evaluates its forces. */
bool engine_start(NbodyEngine *engine, Error *error);
/* Steps on to `step`. The bodies stay on the device until engine_fetch. */
bool engine_advance(NbodyEngine *engine, int64_t step, Error *error);
bool engine_fetch(NbodyEngine *engine, Error *error);

/* After `checked_step`: the bodies as of `saved_step`. The caller frees them. */
Body *engine_saved_bodies(NbodyEngine *engine, Error *error);

/* No state can be saved inside a launch of fused steps. So, after engine_fetch, this takes the
 * steps since `saved_step` again, one to a launch, which saves the bodies before the last of them.
 * `same` tells whether they end with the bits of the timed steps. */
bool engine_redo_singly(NbodyEngine *engine, bool *same, Error *error);

/* This rank's part of the potential energy. */
bool engine_potential(NbodyEngine *engine, double *energy, Error *error);

/* The present force sums, in the kernels' units, three for each body. The caller frees them. */
double *engine_forces(NbodyEngine *engine, Error *error);
