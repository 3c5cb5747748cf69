/* A whole job, from probing its nodes to printing its result. Each way returns the exit code. */
#pragma once

#include "runner/record.h"
#include "spec/cluster.h"

/* Starts an agent on each node, and through them each run's ranks. */
int runner_with_agents(RecordOptions options, const Job *job, const Cluster *cluster);

/* Whether this process is one of those that `mpirun clusterrun JOB.yaml`, or srun, started. */
bool runner_is_under_mpirun(void);

/* Those processes are the ranks. Rank 0 alone reads the job, and keeps the record. */
int runner_under_mpirun(RecordOptions options,
                        bool (*read_job)(const void *context, Job *job, Error *error),
                        const void *context);
