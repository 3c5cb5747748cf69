/* eigen's output files. */
#pragma once

#include "workloads/eigen/backend.h"

/* Collective. Writes `output` and `vectors`, where the job names them, as numpy.linalg.eigh would
 * return them. */
bool eigen_write_outputs(const EigenSolver *solver, Task *task, Error *error);
