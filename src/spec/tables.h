/* The keys that do not belong to one workload. */
#pragma once

#include "spec/key.h"

/* Of every run; `workload`'s choices come from the workloads' own table. */
extern const Key settings_keys[];

/* Of the whole job, so not of a case. */
extern const Key job_keys[];

/* In either of those. */
const Key *common_key_find(const char *name);

extern const Key cluster_keys[];
extern const Key slurm_keys[];
