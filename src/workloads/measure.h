/* Numbers that one start of a user's program printed, or that a workload measured. */
#pragma once

#include "base/json.h"
#include "base/list.h"

#define BETTER_WORDS "lower higher"
typedef enum { BETTER_UNSTATED, BETTER_LOWER, BETTER_HIGHER } Better;

/* The metric that replaces the wall time, and the one that, with a unit, gives the run its rate. */
#define SECONDS_METRIC "seconds"
#define RATE_METRIC "rate"

/* The texts are borrowed from the settings. All but `name` may be NULL. */
typedef struct {
    const char *name, *unit;
    Better better;
    double value;        /* of a metric */
    json_t *points;      /* of a series: [x, y] pairs, which the list's owner frees */
    const char *against; /* of a series: what x is */
} Measure;

typedef LIST(Measure) Measures;
