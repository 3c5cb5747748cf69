#include "result/samples.h"

#include "base/memory.h"

#include <float.h>

bool samples_are_usable(const Run *run) {
    FOR_EACH (sample, run->seconds.samples)
        if (!(*sample > 0))
            return false;
    return run->status == STATUS_OK && run->partial != YES && run->seconds.samples.count > 0 &&
           run->seconds.median > 0;
}

/* Sorted, with the outer fifth on each side moved in to its neighbour: one repeat that something
 * else disturbed then hides nothing. */
static double *winsorised(Reals samples) {
    size_t count = samples.count, cut = count / 5;
    double *times = reals_sorted(samples);
    for (size_t i = 0; i < cut; i++) {
        times[i] = times[cut];
        times[count - 1 - i] = times[count - 1 - cut];
    }
    return times;
}

double samples_noise(const Run *run) {
    AUTO_FREE double *times = winsorised(run->seconds.samples);
    return (times[run->seconds.samples.count - 1] - times[0]) / run->seconds.median;
}

typedef struct {
    double variance, freedom;
} Uncertainty;

/* Of the median, or of its logarithm: Yuen's estimate for a trimmed mean, widened by the 1.37 that
 * a median's variance exceeds it by in a normal distribution. */
static Uncertainty uncertainty_of(Reals samples, bool in_logarithms) {
    AUTO_FREE double *times = winsorised(samples);
    size_t count = samples.count, kept = count - 2 * (count / 5);
    double mean = 0, squares = 0;
    for (size_t i = 0; in_logarithms && i < count; i++)
        times[i] = log(times[i]);
    for (size_t i = 0; i < count; i++)
        mean += times[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(times[i] - mean, 2);
    return (Uncertainty){1.37 * squares / (double)(kept * (kept - 1)), (double)(kept - 1)};
}

/* Student's t at 97.5%, within 1% from two degrees of freedom on. */
static double student_t(double freedom) {
    return 1.96 + 2.37 / freedom + 2.82 / pow(freedom, 2) + 3.6 / pow(freedom, 3);
}

/* Half the 95% interval of the difference between two medians; NaN with too few samples. */
static double margin_of(Reals one, Reals other, bool in_logarithms) {
    if (one.count < SAMPLES_NEEDED || other.count < SAMPLES_NEEDED)
        return NAN;
    const Uncertainty a = uncertainty_of(one, in_logarithms),
                      b = uncertainty_of(other, in_logarithms);
    const double variance = a.variance + b.variance;
    if (!(variance > 0))
        return 0;
    const double welch_freedom =
        1 / (pow(a.variance / variance, 2) / a.freedom + pow(b.variance / variance, 2) / b.freedom);
    return student_t(welch_freedom) * sqrt(variance);
}

Ratio samples_ratio(const Run *run, const Run *base) {
    const double value = run->seconds.median / base->seconds.median *
                         (run->work > 0 && base->work > 0 ? base->work / run->work : 1);
    const double factor = exp(margin_of(run->seconds.samples, base->seconds.samples, true));
    return (Ratio){value, value / factor, value * factor};
}

Ratio samples_metric_ratio(const Metric *metric, const Metric *base) {
    if (metric->min > 0 && base->min > 0) {
        const double value = metric->median / base->median;
        const double factor = exp(margin_of(metric->samples, base->samples, true));
        return (Ratio){value, value / factor, value * factor};
    }
    /* Against 0, any change that stands out from the noise is a large one. */
    const double scale =
        base->median != 0 ? fabs(base->median) : fmax(fabs(metric->median), DBL_MIN);
    const double value = 1 + (metric->median - base->median) / scale;
    const double margin = margin_of(metric->samples, base->samples, false) / scale;
    return (Ratio){value, value - margin, value + margin};
}
