/* A rank's part of a simulation: setting it up, afresh or from a snapshot, and recording its energy
 * and snapshots on the way. All ranks call those that take a task together. */
#pragma once

#include "workloads/nbody/engine.h"
#include "workloads/nbody/snapshot.h"

typedef struct {
    NbodySystem system;
    NbodyHistory history;
    NbodyEngine *engine;
    json_t *energies; /* for the report */
} Simulation;

/* It starts as zeros, and must not move. Free it after a failure too. */
bool simulation_start(Simulation *simulation, Task *task, Error *error);
/* Back to the run's first step. */
bool simulation_restart(Simulation *simulation, Task *task, Error *error);
void simulation_free(Simulation *simulation);

/* The energies and momentum of the bodies as last fetched. */
bool simulation_measure(Simulation *simulation, Task *task, NbodyTotals *totals, Error *error);
/* Adds such a measurement to the history and to `energies`. */
void simulation_note_energy(Simulation *simulation, const NbodyTotals *now);

/* Both of those and, if the job wants them, a snapshot; none of it is timed. */
bool simulation_measure_and_snapshot(Simulation *simulation, Task *task, Error *error);
