/* What the commands for submitted and detached jobs share. */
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

/* `fetch`, for a job that was not submitted. It tells `stream` of its success. */
int fetch_files(const Options *options, const char *folder, FILE *stream);

/* Once a submitted job is home. */
void fetch_renew_reports(const Submission *submission);

/* `fetch`, for one that was detached. */
int fetch_detached(const Options *options, const char *folder);

/* The result folder that a command's one argument names, with links followed, since NAME-latest may
 * move on to another job while we wait. NULL if it is not there. The caller frees it. */
char *fetch_resolve_folder(const char *argument);

/* Prints `state`, with how far the job in that folder has come. With --json, also `document`, which
 * gets the run in progress as `progress`. */
void fetch_print_progress(const Options *options, const char *state, const Result *result,
                          const char *folder, json_t *document);

/* For a job that is over: what went wrong, unless its log has shown that, and its summary. */
void fetch_print_ending(const Options *options, const char *job, const Result *result,
                        const char *folder, bool log_was_shown);

/* For --json: the result as it stands, with the job's id and folder. */
json_t *fetch_json(const Submission *submission);

/* What the batch script runs, in the job's folder. */
int batch_main(void);
