/* Starting and ending MPI in a rank. */
#pragma once

#include "workloads/task.h"

/* Fills in task->rank and ranks. MPI is used from the main thread only. */
void rank_start_mpi(Task *task);
void rank_end_mpi(void);

/* Ends every rank of the job. */
_Noreturn void rank_abort_mpi(int exit_code);
