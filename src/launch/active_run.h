/* A run that is under way, whoever starts its ranks: where its files go, and whom to tell. */
#pragma once

#include "protocol/requests.h"

typedef struct {
    Run *run;
    const char *folder;     /* absolute, for the files that the run publishes */
    bool outputs_in_folder; /* as in a sweep; otherwise outputs go where the job says */
    const char *log_path;

    /* Optional. Called about ten times a second once the ranks have started. */
    void (*on_progress)(void *context, double fraction);
    /* Optional. The run now names a new checkpoint, or has its shares, so it is worth saving. */
    void (*on_checkpoint)(void *context);
    void *context;
} ActiveRun;

/* For the ranks on `host`, or with NULL for all. The paths are those of this machine. */
Orders active_run_orders(const ActiveRun *active, const char *host);

void active_run_keep_checkpoint(const ActiveRun *active, const char *name);
void active_run_keep_shares(const ActiveRun *active, const double *shares);
