/* What the runs of a sweep show when taken together; docs/studies.md defines each figure. */
#pragma once

#include "result/result.h"
#include "result/samples.h"

/* Fills in every run's `speedup`, `efficiency` and `study` afresh, and warns of weak timings. */
void study_complete(Result *result);

/* A new object with the settings that bear on a run's time: none that is null, no labels, counts of
 * repeats or output files. */
json_t *study_conditions(const Run *run);

/* Ranks times threads. */
int64_t study_workers(const Run *run);

/* How much faster `run` gets through work than `base`. */
Ratio study_speed_ratio(const Run *run, const Run *base);
