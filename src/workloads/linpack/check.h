/* Checks on the host, against A as it is generated or read afresh. Both are collective. */
#pragma once

#include "workloads/linpack/solver.h"

/* HPL's scaled residual; see problem.h. */
bool linpack_residual(const Problem *problem, Task *task, const double *x, double *residual,
                      Error *error);

/* A matrix that is singular but for rounding gives huge solutions, which pass that test. So this
 * solves for a known x, and gives the error relative to its size: about 1 or more for such a one.
 */
bool linpack_estimate_error(LinpackSolver *solver, Task *task, double *estimate, Error *error);
