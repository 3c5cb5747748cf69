/* What the commands that deal with Slurm share. */
#pragma once

#include "cli/cli.h"
#include "slurm/submission.h"

/* `submit`, for a job that has been read. Returns the exit code. */
int submit_job(const Options *options, const Job *job, const Cluster *cluster);

/* For a program that needs the queue and the user's streams: becomes salloc, which runs the same
 * command line in an allocation. Returns only on a failure. */
int submit_attached(const Options *options, const Job *job, const Cluster *cluster);

/* Whether `run` means `submit --wait`: for a slurm section, or to resume a submitted job. */
bool submit_is_meant(const Options *options, const Job *job, const Cluster *cluster);

/* Says how the job stands, or with --wait follows it to its end, and returns the exit code. If it
 * is `ours`, Ctrl-C cancels it. */
int fetch_job(const Options *options, Submission *submission, bool ours);

/* `fetch`, for a job that was not submitted. */
int fetch_files(const Options *options, const char *folder);

/* For --json: the result as it stands, with the job's id and folder. */
void fetch_print_json(const Submission *submission);

/* What the batch script runs, in the job's folder. */
int batch_main(void);
