/* For src/launch only: one mpirun, from readying its nodes until no process is left. */
#pragma once

#include "launch/external.h"

typedef struct {
    Agents *agents;
    const Launch *launch;
    ExternalRun *external; /* NULL unless the workload is an external program */
    int nodes, ranks;
    json_t *outputs, *reports;
    bool *has_started;
    int started, done, disposable;
    double *progress;              /* for each node */
    double turn_began;             /* the last time that `age` was brought up to date */
    double age;                    /* of mpirun, leaving out time for which we were suspended */
    const Connection *ended_early; /* where mpirun or its daemon exited first */
    int mpirun_status;
    double mpirun_ended_at;
    bool stopping, failed;
    Error fault;                             /* the first: the others follow from it */
    int faulty_rank;                         /* or -1 */
    bool rank_was_ended, mpirun_ended_first; /* then what Open MPI printed is worth showing */
    FILE *log;
    json_t *last_lines;
} MpiLaunch;

/* Fills in `mpi` with what happened. `external` is NULL unless the workload is an external program.
 * Until mpi_launch_free(), the launch stays where it is and listens to the agents. */
void mpi_launch_run(MpiLaunch *mpi, Agents *agents, const Launch *launch, ExternalRun *external);
void mpi_launch_free(MpiLaunch *mpi);

/* Makes the first lost node that has ranks the launch's fault, unless it has one already. */
void mpi_launch_blame_lost_nodes(MpiLaunch *mpi);
