/* `metrics`, `series` and `expect`: each rank searches its own output, and the launcher judges the
 * finds. */
#pragma once

#include "workloads/command/search.h"
#include "workloads/command/settings.h"
#include "workloads/workload.h"

typedef struct {
    Search *searches; /* one for each metric and each series, and then one for any `expect` */
    size_t count;
} Searches;

/* For the keys' rows. */
extern const Key metric_fields[], series_fields[];
bool metrics_check_pattern(const char *name, const char *text, Error *error);
bool metrics_check_series(const char *name, const char *text, Error *error);

/* Refuses what the rows alone let through. */
bool metrics_resolve(const CommandSettings *own, Error *error);

/* Free it after a failure too. */
bool metrics_begin(Searches *metrics, const CommandSettings *own, Error *error);
void metrics_feed(Searches *metrics, const char *bytes, size_t size, double now);
void metrics_free(Searches *metrics);

/* This rank's last match for each search: its item of metrics_judge()'s `finds`. */
json_t *metrics_finish(Searches *metrics);

/* For ExternalProgram.judge. */
bool metrics_judge(const Settings *settings, const json_t *finds, double *seconds, Verdict *verdict,
                   Error *error);
