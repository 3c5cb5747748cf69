/* Checks one timed step: its forces against plain sums, and its moves by replaying them. It
 * sees only each rank's own bodies and forces, and nothing of how the ranks divided the pairs. */
#pragma once

#include "workloads/nbody/system.h"
#include "workloads/task.h"

typedef struct {
    const NbodySystem *end;
    const double *forces; /* at the end: three for each body, in the kernels' units */
    /* The bodies one step earlier; NULL if the run took no step. With `is_open`, their velocities
     * are half a step behind their positions, as they are between two steps. */
    const Body *before;
    bool is_open;
    int tile; /* a power of two: at least one of each so many bodies is sampled */
    uint64_t seed;
} NbodyEvidence;

/* The largest errors that any rank found. NaN becomes infinity. */
typedef struct {
    double force;    /* over the sample: `force_error` of docs/nbody.md */
    double velocity; /* over the sample, as a multiple of what rounding can explain */
    double position; /* likewise, over all bodies */
    double coverage; /* 0 if the ranks own every body once */
    double rounding; /* the relative effect on forces of rounding positions to single precision */
} NbodyErrors;

/* All ranks call it together. */
bool nbody_find_errors(Task *task, const NbodyEvidence *evidence, NbodyErrors *errors,
                       Error *error);

bool nbody_errors_are_allowed(const NbodyErrors *errors, bool single, Error *why_not);

static inline double nbody_force_tolerance(bool single) {
    return single ? 1e-5 : 1e-13;
}
