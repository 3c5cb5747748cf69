/* Forces on a few bodies, by a plain sum in double precision over all the others. */
#pragma once

#include "workloads/nbody/reference_sum.h"
#include "workloads/nbody/system.h"
#include "workloads/task.h"

/* One sum for each of `bodies`, which count among the rank's own and may be none. They are in the
 * kernels' units, from positions and masses that are rounded to the system's precision. All ranks
 * call it together. The caller frees the sums. */
ReferenceSum *reference_forces(Task *task, const NbodySystem *system, const int *bodies, int count,
                               Error *error);

/* Takes host memory, and at least one target. */
bool reference_add_on_gpu(Task *task, ReferencePairs pairs, Error *error);
