/* A rank that stays out of MPI, and starts somebody else's program in its place. */
#pragma once

#include "workloads/workload.h"

/* Needs rank, folder and log set in `task`. Starts the program once, and returns this rank's
 * report: {"seat", "seconds", "stretches", "warnings"} and the workload's own fields. */
json_t *rank_run_external(const ExternalProgram *program, Task task, const json_t *orders,
                          Error *error);
