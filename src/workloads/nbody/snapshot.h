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

bool snapshot_write(const char *path, const NbodySystem *system, const NbodyTotals *now,
                    const NbodyHistory *history, Error *error);

/* The system comes with its settings, which the file must match, and no bodies. Whatever this
 * fills in is the caller's to free, even after a failure. */
bool snapshot_read(const char *path, NbodySystem *system, NbodyHistory *history, Error *error);
