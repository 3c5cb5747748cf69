/* For src/spec only: one case's lists, multiplied out into runs. */
#pragma once

#include "spec/layer.h"

/* Checks the layer's values and appends its runs, the first key changing slowest. Sets
 * used[NAME] for each key of the layer's workloads. */
bool sweep_expand(const Layer *layer, const WorkloadKeys *workloads, const char *job_name,
                  JobRuns *runs, json_t *used, Error *error);
