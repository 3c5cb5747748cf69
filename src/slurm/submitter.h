/* The steps that put a job in Slurm's queue. */
#pragma once

#include "slurm/copies.h"
#include "slurm/request.h"

/* The caller sets the first four, and frees it after any step. */
typedef struct {
    const Job *job;
    const Cluster *cluster;
    const char *out, *resume; /* a new folder, or one to go on in; either may be NULL */

    SlurmRequest request;
    Submission submission;
    Copies copies;
    char *path; /* of the folder, absolute */
    int code;   /* the exit code for a step that failed */
} Submitter;

/* Sizes the request, and changes nothing. With `may_guess`, Slurm need not answer. */
bool submitter_prepare(Submitter *submitter, bool may_guess, Error *error);

/* The caller frees it. */
char *submitter_script(const Submitter *submitter);

/* If Slurm could ever run the job, makes its folder or takes up the one to resume. */
bool submitter_take_folder(Submitter *submitter, Error *error);

/* Freezes the job, copies it to the nodes that need it, and submits it. After a failure, call
 * submitter_give_up(). */
bool submitter_queue(Submitter *submitter, Error *error);

/* Saves the failure in the result, and removes the nodes' copies. */
void submitter_give_up(Submitter *submitter, int code, const char *why);

void submitter_free(Submitter *submitter);
