/* The result folder of a submitted job. It holds all that the job needs, so a copy of it can run.
 *
 *   submission/clusterrun, job.json, cluster.yaml, inputs/    frozen at submission
 *   submission/outputs/       each output below its absolute path, until it is moved there
 *   submission/job.sbatch
 *   submission/record.json    a Submission
 *   submission/attempt.json   an Attempt, from the job itself
 *   submission/TOKEN          only in the original: a node that sees it shares the folder
 */
#pragma once

#include "spec/cluster.h"
#include "spec/job.h"

#define SUBMISSION_FOLDER "submission"
#define SUBMISSION_PROGRAM SUBMISSION_FOLDER "/clusterrun"
#define SUBMISSION_JOB SUBMISSION_FOLDER "/job.json"
#define SUBMISSION_CLUSTER SUBMISSION_FOLDER "/cluster.yaml"
#define SUBMISSION_INPUTS SUBMISSION_FOLDER "/inputs"
#define SUBMISSION_OUTPUTS SUBMISSION_FOLDER "/outputs"
#define SUBMISSION_SCRIPT SUBMISSION_FOLDER "/job.sbatch"
#define SUBMISSION_RECORD SUBMISSION_FOLDER "/record.json"
#define SUBMISSION_ATTEMPT SUBMISSION_FOLDER "/attempt.json"
#define SUBMISSION_LOG "logs/slurm.log"

typedef struct {
    char *folder; /* as the user knows it; not saved */

    const char *token;       /* unique to the submission */
    json_t *ssh;             /* the cluster file's settings */
    json_t *logins;          /* host -> USER@host, where the cluster file names it so */
    json_t *holders;         /* the nodes that have a copy, as in Cluster.hosts */
    const char *comment;     /* the job's in Slurm, unless the user set another */
    int64_t log_start;       /* the log's size at submission, since a resumed job adds to it */
    int64_t job;             /* Slurm's id; NONE before it is queued */
    int64_t user, submitted; /* as in its first QueueEntry; NONE if Slurm gave none */
    int exit;                /* the job's exit code; NONE until all is home */
    int restarts;            /* of the Attempt that gave the result; NONE until then */
    Stored stored;
    Error left; /* why collect() had to leave files on nodes, or empty; not saved */
} Submission;

/* One start of the job. Slurm starts it again after a requeue. */
typedef struct {
    char host[256];
    int restarts; /* NONE if the job has not started */
    int exit;     /* NONE while it runs */
} Attempt;

/* With a new token, and no folder yet. */
Submission submission_create(const Cluster *cluster);

/* The caller frees it. */
char *submission_path(const Submission *submission, const char *inside);

/* Slurm's id, for messages; 0 before it is queued. */
long long submission_job(const Submission *submission);

/* Free it after a failure too. */
bool submission_load(Submission *submission, const char *folder, Error *error);
bool submission_save(const Submission *submission, Error *error);
void submission_free(Submission *submission);

/* Fills in the folder, which exists. Its result becomes `queued`. */
bool submission_freeze(Submission *submission, const Job *job, const Cluster *cluster,
                       Error *error);
bool submission_add_script(const Submission *submission, const char *script, Error *error);

/* The frozen job, with its files in this folder. Free it after a failure too. */
bool submission_load_job(const Submission *submission, Job *job, Error *error);

/* The absolute paths that the frozen job names for its outputs. */
json_t *submission_outputs(const Submission *submission, Error *error);

/* The path of the file that only the original has, if that is at `folder`. The caller frees it. */
char *submission_mark(const Submission *submission, const char *folder);

/* Whether this is the original, and not a node's copy. */
bool submission_is_home(const Submission *submission);

/* From an attempt.json, which may be NULL. */
Attempt submission_read_attempt(const json_t *json);

/* The one made in this folder. `code` is NONE while the job runs. */
Attempt submission_attempt(const Submission *submission);
bool submission_note_attempt(const Submission *submission, int code, Error *error);

/* Has the result name the user's own files. One that the job could not finish becomes `interrupted`
 * or `failed`, as the exit code says, with `why` as its error. */
bool submission_conclude(const Submission *submission, int code, const char *why, Error *error);

/* Moves output files to where the job named. Without `may_copy`, only within one file system. */
bool submission_deliver(const Submission *submission, bool may_copy, Error *error);
