/* A node's sensor readings over a run, and what they say about its timed parts. */
#pragma once

#include "base/list.h"
#include "node/heat.h"

#include <stdbool.h>

/* When a node was being timed, by clock_now(). */
typedef struct {
    double from, to;
} Stretch;

typedef LIST(Stretch) Stretches; /* in order */

typedef struct {
    double at;     /* by clock_now() */
    double joules; /* since some earlier moment; NAN if the sensor failed */
    Heat heat;
} Sample;

typedef struct {
    Sample *samples;
    size_t count, room;
    int halvings; /* how often it was thinned out: samples should come that much more rarely */
} Trace;

/* A trace in brief, from its first sample on: a value for each `step` seconds. A list is unset
 * where there is no such sensor. */
typedef struct {
    double step;
    Reals watts, celsius; /* the mean, and the highest of any sensor */
} History;

/* At most 100 values, and none for a trace under two seconds. */
History trace_history(const Trace *trace);

/* Its memory stays within a few MiB, however long the run. */
void trace_add(Trace *trace, Sample sample);
void trace_free(Trace *trace);

/* The mean over the stretches that last at least `least_seconds`. NAN if there are none, or the
 * sensor did not answer for most of them; `too_short` tells which. */
double trace_watts(const Trace *trace, Stretches stretches, double least_seconds, bool *too_short);

/* The highest temperatures, the mean clocks and all throttling, within the stretches or, if no
 * sample falls there, overall. */
Heat trace_heat(const Trace *trace, Stretches stretches, bool uses_gpu);
