/* `metrics` and `expect`: each rank searches its own output, and the launcher judges the finds. */
#pragma once

#include "workloads/command/search.h"
#include "workloads/command/settings.h"
#include "workloads/workload.h"

typedef struct {
    Search *searches; /* one for each metric, and then one for any `expect` */
    size_t count;
} Metrics;

/* Free it after a failure too. */
bool metrics_begin(Metrics *metrics, const CommandSettings *own, Error *error);
void metrics_feed(Metrics *metrics, const char *bytes, size_t size, double now);
void metrics_free(Metrics *metrics);

/* This rank's last match for each search: its item of metrics_judge()'s `finds`. */
json_t *metrics_finish(Metrics *metrics);

/* For ExternalProgram.judge. */
bool metrics_judge(const Settings *settings, const json_t *finds, double *seconds, Verdict *verdict,
                   Error *error);
