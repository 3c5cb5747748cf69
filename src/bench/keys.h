/* What `clusterrun bench` is asked for. */
#pragma once

#include "bench/parts.h"
#include "spec/job.h"

#define BENCH_NAME "bench"
#define BENCH_USUAL_SECONDS 300.0

extern const Key bench_keys[];

/* From KEY=VALUE words. The job has those as its `bench`, and one run that stands for all that will
 * be chosen once the nodes are known: enough to probe them, or to ask Slurm for them. Free it after
 * a failure too. */
bool bench_read_keys(Job *job, char *const *words, int count, Error *error);

/* Whether this is the job.yaml of such a job. */
bool bench_never_began(const char *job_file);

bool bench_wants(const json_t *keys, const BenchPart *part, Device device);
