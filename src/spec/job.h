/* A job file and its overrides, checked and expanded into runs. */
#pragma once

#include "spec/key.h"

enum { JOB_MOST_RUNS = 10000 };

/* An array of these ends with one that has no name. */
typedef struct {
    const char *name;
    const Key *keys;
} WorkloadKeys;

/* One run as the job states it. */
typedef struct {
    json_t *settings; /* every key, with words such as `all` that depend on the nodes */
    json_t *given;    /* key -> the place where the user set it */
    json_t *swept;    /* key -> true */
} JobRun;

typedef LIST(JobRun) JobRuns;

extern const Schema job_run_schema;

typedef struct {
    char *name;
    char *cluster; /* the path of its cluster file, or NULL */
    json_t *slurm; /* the Slurm keys that it sets, or NULL */

    JobRuns runs;

    /* The same job with the overrides folded in and absolute paths: for document_text(). */
    json_t *as_run;
} Job;

/* Free the job after a failure too. */
bool job_read(Job *job, const char *path, char *const *overrides, int override_count,
              const WorkloadKeys *workloads, Error *error);
void job_free(Job *job);
