/* A job file and its overrides, checked and expanded into runs. */
#pragma once

#include "base/memo.h"
#include "spec/job_types.h"

#define BENCH_KEYS "keys"
#define BENCH_SKIPPED "skipped"

extern const Schema job_run_schema;

typedef struct {
    char *name;
    char *path;    /* of its file, absolute; may be NULL */
    char *folder;  /* where its paths start, absolute; NULL for a job that Slurm runs */
    char *cluster; /* the path of its cluster file, or NULL */
    json_t *slurm; /* the Slurm keys that it sets, or NULL */

    JobRuns runs;

    /* The same job with the overrides folded in and absolute paths: for document_text(). */
    json_t *as_run;

    /* Of `clusterrun bench`, or NULL: its BENCH_KEYS and, once its runs have been chosen, the parts
     * that were BENCH_SKIPPED, each with the reason. */
    json_t *bench;

    Memo *memo; /* what planning has found in its input files, however often it is planned */
} Job;

/* Free the job after a failure too. */
bool job_read(Job *job, const char *path, char *const *overrides, int override_count,
              const WorkloadKeys *workloads, Error *error);

/* The same for a job with no file. `keys` is a map of texts and lists of texts. */
bool job_make(Job *job, const char *name, const json_t *keys, char *const *overrides,
              int override_count, const WorkloadKeys *workloads, Error *error);

/* Whether this is a plain file that holds a map with a key of a job, right or wrong. */
bool job_file_has_keys(const char *path, const WorkloadKeys *workloads);

void job_free(Job *job);
