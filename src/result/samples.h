/* What the timed repeats of a run can and cannot show. */
#pragma once

#include "result/run.h"

/* With fewer, the noise cannot be judged. */
enum { SAMPLES_NEEDED = 3 };

/* With more, a time is not to be trusted. */
#define SAMPLES_MOST_NOISE 0.1

/* Whether the run passed, with times that are of all its work and can be divided by. */
bool samples_are_usable(const Run *run);

/* The range over the median, without the fastest and the slowest fifth of the repeats. */
double samples_noise(const Run *run);

typedef struct {
    double value, low, high;
} Ratio;

/* The time of `run` over that of `base`, for equal work, with its 95% confidence interval. The ends
 * are NaN where either has too few repeats. */
Ratio samples_ratio(const Run *run, const Run *base);

/* The same for a metric's medians. Where a sample is not above 0, it is 1 plus the change over the
 * size of the base, so that above 1 still means higher. */
Ratio samples_metric_ratio(const Metric *metric, const Metric *base);
