/* The key tables that a job is read against, and the runs that it expands into. */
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
