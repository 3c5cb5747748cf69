/* A run that is under way, whoever starts its ranks: where its files go, and whom to tell. */
#pragma once

#include "launch/input.h"
#include "result/attempts.h"

/* A program that was named on the command line has the user's own streams. */
typedef struct {
    Input input;
    bool on_terminal; /* so somebody may be waiting for a prompt */
    bool keeps_log;
    int exit_code; /* the program's, if that is why the last run failed; otherwise 0 */
} Attachment;

typedef struct {
    Run *run;
    const char *folder;     /* absolute, for the files that the run publishes */
    bool outputs_in_folder; /* as in a sweep; otherwise outputs go where the job says */
    bool starts_afresh;     /* despite `restart`, since its files are on a node that is lost */
    bool is_metered;        /* by the cluster's `power_command`, if it has one */
    const char *log_path;
    RunFiles files;         /* its `folder` is NULL if no result is kept */
    const char *job_folder; /* for a run in place */
    Attachment *attachment; /* may be NULL */

    /* Optional. Called about ten times a second once the ranks have started. */
    void (*on_progress)(void *context, double fraction);
    /* Optional: gets what a program printed. A failure ends the run. Nothing else is watched
     * meanwhile, so it must not wait much past `deadline`, which is when the timeout passes. */
    bool (*on_output)(void *context, const Event *output, double deadline, Error *error);
    bool (*save)(void *context); /* optional; see active_run_save() */
    void *context;
} ActiveRun;

/* For the ranks on `host`, or with NULL for all. The paths are those of this machine. */
Orders active_run_orders(const ActiveRun *active, const char *host);

/* Saves the run as it stands, so that it outlasts a kill or a power cut. On a failure, the user has
 * been told why. True if nothing keeps a record of the run. */
bool active_run_save(const ActiveRun *active);

void active_run_keep_checkpoint(const ActiveRun *active, const char *name);
void active_run_keep_shares(const ActiveRun *active, const double *shares);
