/* Which ranks team.h works among: all of the job's, unless some sit out. */
#pragma once

#include "workloads/task.h"

#include <mpi.h>

/* A workload may call MPI on it directly, and then adds that time to task->seconds.mpi itself. */
MPI_Comm team_ranks(void);

/* Not for workloads. All ranks call both. In between, those that stay are the team, and are
 * numbered afresh in `task`. The others go straight on to team_widen(), where they sleep, leaving
 * their cores idle. */
void team_narrow(Task *task, bool stays);
void team_widen(Task *task);
