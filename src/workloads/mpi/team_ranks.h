/* Which ranks team.h works among: all of the job's, unless some sit out. Not for workloads. */
#pragma once

#include "workloads/task.h"

#include <mpi.h>

MPI_Comm team_ranks(void);

/* All ranks call both. In between, those that stay are the team, and are numbered afresh in `task`.
 * The others go straight on to team_widen(), where they sleep, leaving their cores idle. */
void team_narrow(Task *task, bool stays);
void team_widen(Task *task);
