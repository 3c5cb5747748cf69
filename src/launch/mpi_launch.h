/* For src/launch only: one mpirun, from readying its nodes until no process is left. */
#pragma once

#include "launch/run_kind.h"

typedef struct {
    /* From the caller. */
    Agents *agents;
    const ActiveRun *active;
    const RunKind *kind;
    void *state;        /* the kind's */
    int index, count;   /* among the run's launches */
    double earlier_age; /* of the earlier ones together, for `timeout` */

    /* Filled in by mpi_launch_run(). */
    Run *run;
    int nodes, ranks;
    json_t *outputs; /* see RunKind.stage */
    RankReports reports;
    bool *has_started;
    int started, done, disposable; /* numbers of ranks */
    double *progress;              /* for each node */
    double *clock_gaps;            /* for each node: our clock less its own, or NAN */
    double age_updated_at;         /* by clock_now() */
    double age;                    /* of mpirun, leaving out time for which we were suspended */
    const Connection *ended_early; /* where mpirun or its daemon exited first */
    int mpirun_status;
    double mpirun_ended_at;
    bool got_output; /* since the time limits were last checked */

    char *tight_limit; /* a ulimit that may explain a failed start, with its remedy */
    bool began, stopping, failed, timed_out;
    Error fault;                             /* the first: the others follow from it */
    double fault_at;                         /* by our clock, if it is a rank's or mpirun's */
    int exit_code;                           /* of that rank's program, or 0 */
    int faulty_rank;                         /* or NONE */
    bool rank_was_ended, mpirun_ended_first; /* then what Open MPI printed is worth showing */
    FILE *log;                               /* of what mpirun printed; NULL until it prints */
    json_t *last_lines;                      /* of that */
} MpiLaunch;

/* `mpi` listens to the agents until it is freed. */
void mpi_launch_run(MpiLaunch *mpi);
void mpi_launch_free(MpiLaunch *mpi);

/* Makes the first lost node that has ranks the launch's fault, unless it has one already. */
void mpi_launch_blame_lost_nodes(MpiLaunch *mpi);
