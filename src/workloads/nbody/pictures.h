/* What the report shows of a simulation. */
#pragma once

#include "workloads/nbody/system.h"
#include "workloads/workload.h"

enum { PICTURES_MOST_BODIES = 600 };

extern const Picture nbody_pictures[];

/* The steps between two measurements of the energy, in a run without snapshots. */
int64_t pictures_energy_interval(int64_t steps);

/* Adds a point to the array `energies`, unless it is not well past the last one. */
void pictures_note_energy(json_t *energies, const NbodySystem *system, int64_t steps,
                          const NbodyTotals *start, const NbodyTotals *now);

/* The sample has at most PICTURES_MOST_BODIES. */
void pictures_record(json_t *extra, const NbodySystem *sample, json_t *energies);

/* The sample as it is now, seen along z. */
json_t *pictures_frame(const NbodySystem *sample);

/* `frames` may be NULL. */
void pictures_record_frames(json_t *extra, json_t *frames);
