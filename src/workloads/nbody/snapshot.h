/* A snapshot is a text table that `input` reads, and also the checkpoint for --resume: its comments
 * hold the rest of the run's state. docs/nbody.md describes the format. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "workloads/nbody/system.h"

/* What a resumed run needs besides its system. */
typedef struct {
    NbodyTotals start;
    double largest_drift; /* of the energy, wherever it was measured */
    json_t *layout;       /* what the bits depend on, apart from the shares */
    json_t *shares;
} NbodyHistory;

/* All ranks call it together, and rank 0 writes the file. */
bool snapshot_write(Task *task, const char *path, const NbodySystem *system, const NbodyTotals *now,
                    const NbodyHistory *history, Error *error);

/* The system comes with its settings, which the file must match, and gets its step and frame.
 * Whatever these two fill in is the caller's to free, even after a failure. */
bool snapshot_read_state(const char *path, NbodySystem *system, NbodyHistory *history,
                         Error *error);
/* Those that the system's `first` and `count` name. */
bool snapshot_read_bodies(const char *path, NbodySystem *system, Error *error);
