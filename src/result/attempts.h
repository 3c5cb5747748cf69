/* The files of a run's attempts, within the result folder. The present attempt's are in runs/NNN,
 * and an earlier one's in attempts/NNN/K until something replaces them. */
#pragma once

#include "result/result.h"

/* Where files are while they arrive. */
#define INCOMING ".incoming"

/* Results of the same job from before a requeue; see slurm/requeued.h. */
#define REQUEUED "requeued"

typedef struct {
    Run *run;
    const char *folder; /* the result's */
    int index;          /* of the run */
} RunFiles;

/* Attempts count from 0. The present one follows the earlier ones. */
int attempts_present(const Run *run);

/* The one that wrote the folder which `files_left` has for this host. */
int attempts_owner(const Run *run, const char *host);

/* Where its files go. Absolute, and not made; the caller frees it. */
char *attempts_folder(RunFiles files, int attempt);

/* Lists which node each of its files came from, as HOST/NAME with a NUL after each. */
char *attempts_origins(RunFiles files, int attempt);

/* What a file that lies in on-HOST/ was called on that host, or NULL if it lies elsewhere. */
const char *attempts_name_on_node(const char *name, const char *host);

/* Once the host's files are home. */
void attempts_drop_left(Run *run, const char *host);

/* Has the run name the folder that its present attempt is about to get. */
void attempts_name_home(RunFiles files);

/* Has the run name the folders that hold files, and warn of what is left on nodes. */
void attempts_name_files(RunFiles files);

/* After a program that ran in runs/NNN itself: leaves only its own files there. */
bool attempts_tidy(RunFiles files, Error *error);

/* Before a run is tried again: its present attempt becomes an earlier one. */
bool attempts_close(RunFiles files, Error *error);

/* Takes back an attempts_close() that did not reach the stored result. */
void attempts_reopen(RunFiles files);

/* For a run that has passed: removes the earlier attempts' files that it has replaced. */
void attempts_prune(RunFiles files);
