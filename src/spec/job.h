/* A job file and its overrides, checked and expanded into runs. */
#pragma once

#include "base/memo.h"
#include "spec/job_types.h"

extern const Schema job_run_schema;

typedef struct {
    char *name;
    char *path;    /* of its file, absolute; may be NULL */
    char *cluster; /* the path of its cluster file, or NULL */
    json_t *slurm; /* the Slurm keys that it sets, or NULL */

    JobRuns runs;

    /* The same job with the overrides folded in and absolute paths: for document_text(). */
    json_t *as_run;

    Memo *memo; /* what planning has found in its input files, however often it is planned */
} Job;

/* Free the job after a failure too. */
bool job_read(Job *job, const char *path, char *const *overrides, int override_count,
              const WorkloadKeys *workloads, Error *error);
void job_free(Job *job);
