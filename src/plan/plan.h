/* A job's runs, settled for the nodes at hand. */
#pragma once

#include "node/gpus.h"
#include "result/run.h"
#include "spec/job.h"

/* Reads a job against the workloads' key tables. */
bool plan_read_job(Job *job, const char *path, char *const *overrides, int override_count,
                   Error *error);

/* job_make() and job_file_has_keys(), likewise. */
bool plan_make_job(Job *job, const char *name, const json_t *keys, char *const *overrides,
                   int override_count, Error *error);
bool plan_is_job_file(const char *path);

/* Makes the job's programs, where it says how. The builds print to `log`. */
bool plan_build(const Job *job, FILE *log, Error *error);

/* Whether any run states this device. */
bool plan_has_device(const Job *job, Device device);

/* Which drivers the nodes have to ask, for any run that might use a GPU. */
GpuSearch plan_gpu_search(const Job *job);

/* Each run is queued, with settings and ranks, or skipped, with a reason. False, with no runs, for
 * bad input, when no run can be placed, or once a signal has been caught. */
bool plan_runs(Runs *runs, const Job *job, const Node *nodes, int node_count, Error *error);

/* The same for processes that someone else started: `views` has what each rank sees of its node.
 * They keep to the cores and GPUs they were given. */
bool plan_runs_for_ranks(Runs *runs, const Job *job, const Node *views, int ranks, Error *error);
