/* A program's metrics and series over a run's repeats; docs/command.md describes them. */
#pragma once

#include "base/schema.h"
#include "workloads/measure.h"

typedef struct {
    const char *name;
    double median, min, max;
    Reals samples;
    const char *unit;
    Better better;
    Stored stored;
} Metric;

/* Stored as a map by name. */
typedef LIST(Metric) Metrics;
extern const Schema metrics_schema;

const Metric *metrics_find(Metrics metrics, const char *name);

/* Adds those whose names `all` lacks, up to `most` in all, but not SECONDS_METRIC, which is shown
 * as the time. They are borrowed, so free only `all->items`. */
void metrics_collect(Metrics *all, Metrics metrics, int most);

/* (max - min) / |median|; NaN for a single sample or a median of 0. */
double metric_spread(const Metric *metric);

/* Gathers the starts of one run. Begin it as {0}. */
typedef struct {
    Metrics metrics;
    json_t *series; /* name -> each start's points */
    json_t *axes;   /* name -> its `against`, `unit` and `better` */
} Measurements;

/* Takes the measures' points over, and frees the list. With `keep` false it does only that. */
void measurements_add(Measurements *measurements, Measures *measures, bool keep);

/* name -> points, or NULL without any. Where all starts have the same x, each y is their median;
 * otherwise the points are the last start's. */
json_t *measurements_series(const Measurements *measurements);

void measurements_free(Measurements *measurements);
