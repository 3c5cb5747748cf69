/* Two results, run against run; docs/studies.md describes the fields. */
#pragma once

#include "result/result.h"

#include <stdio.h>

/* `run` counts from 1, and is NONE where that result has no such run. */
typedef struct {
    int run;
    const char *status;
    double seconds;
    int repeats;
} ComparedRun;

typedef struct {
    const char *name, *unit;
    Better better;
    double old, new; /* medians */
    double ratio, low, high;
    const char *verdict;
} ComparedMetric;

typedef struct {
    const char *label;
    json_t *settings;
    ComparedRun old, new;
    double ratio, low, high;
    const char *verdict;
    LIST(ComparedMetric) metrics;
} ComparedPair;

typedef enum { COMPARISON_OK = 1, COMPARISON_WORSE, COMPARISON_UNKNOWN } ComparisonStatus;

typedef struct {
    int format;
    ComparisonStatus status;
    const char *conclusion;
    double threshold; /* a fraction */
    LIST(ComparedPair) runs;
    json_t *differences, *warnings;
    bool of_benches;
} Comparison;

extern const Schema comparison_schema;

/* Free it with schema_free(). */
Comparison comparison_make(const Result *old, const Result *new, double threshold);

/* Whether both have an energy figure, of one kind. Warns of wall power beside a sensor's. */
bool comparison_has_like_energy(Comparison *comparison, const Run *old, const Run *new);

/* `run` is one of `runs`, or NULL. */
ComparedRun comparison_side(const Run *run, Runs runs);

/* comparison_make() for two benches. Each pair's metrics are its rate and, if known, its rate a
 * watt. */
Comparison comparison_of_benches(const Result *old, const Result *new, double threshold);

/* For that: see table.h. */
json_t *comparison_tabulate_rates(const Comparison *comparison);

void comparison_print(FILE *stream, const Comparison *comparison);
