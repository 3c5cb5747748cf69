/* One run from start to end: copy its files, start mpirun, follow the ranks, clean up. */
#pragma once

#include "launch/agents.h"

typedef struct {
    json_t *run;
    const char *folder;     /* absolute, for the files that the run publishes */
    bool outputs_in_folder; /* as in a sweep; otherwise outputs go where the job says */
    const char *log_path;

    /* Optional. Called about ten times a second once the ranks have started. */
    void (*on_progress)(void *context, double fraction);
    /* The run now names a new checkpoint, or has its shares, so the result is worth saving. */
    void (*on_checkpoint)(void *context);
    void *context;
} Launch;

/* Always ends the run, as ok, wrong, failed or interrupted. False when no further run can follow,
 * because of a signal or a lost node. */
bool launch_run(Agents *agents, const Launch *launch);
