/* Slurm, as `doctor` and `init` see it. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Findings (node/health.h): a controller that does not answer, drained and down nodes, and an srun
 * without PMIx. In both functions, `partition` is NULL for the default one. */
json_t *partition_findings(const char *partition);

/* The partition's nodes, usable or not, as an object like Cluster.hosts. */
json_t *slurm_hosts(const char *partition, Error *error);
