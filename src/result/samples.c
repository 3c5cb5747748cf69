#include "result/samples.h"

#include "base/memory.h"

bool samples_are_usable(const Run *run) {
    FOR_EACH (sample, run->seconds.samples)
        if (!(*sample > 0))
            return false;
    return run->status == STATUS_OK && run->partial != YES && run->seconds.samples.count > 0 &&
           run->seconds.median > 0;
}

/* Sorted, with the outer fifth on each side moved in to its neighbour: one repeat that something
 * else disturbed then hides nothing. */
static double *winsorised(const Run *run) {
    size_t count = run->seconds.samples.count, cut = count / 5;
    double *times = reals_sorted(run->seconds.samples);
    for (size_t i = 0; i < cut; i++) {
        times[i] = times[cut];
        times[count - 1 - i] = times[count - 1 - cut];
    }
    return times;
}

double samples_noise(const Run *run) {
    AUTO_FREE double *times = winsorised(run);
    return (times[run->seconds.samples.count - 1] - times[0]) / run->seconds.median;
}

typedef struct {
    double variance, freedom;
} Uncertainty;

/* Of the logarithm of the median: Yuen's estimate for a trimmed mean, widened by the 1.37 that a
 * median's variance exceeds it by in a normal distribution. */
static Uncertainty uncertainty_of(const Run *run) {
    AUTO_FREE double *times = winsorised(run);
    size_t count = run->seconds.samples.count, kept = count - 2 * (count / 5);
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        mean += log(times[i]) / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(log(times[i]) - mean, 2);
    return (Uncertainty){1.37 * squares / (double)(kept * (kept - 1)), (double)(kept - 1)};
}

/* Student's t at 97.5%, within 1% from two degrees of freedom on. */
static double student_t(double freedom) {
    return 1.96 + 2.37 / freedom + 2.82 / pow(freedom, 2) + 3.6 / pow(freedom, 3);
}

Ratio samples_ratio(const Run *run, const Run *base) {
    double value = run->seconds.median / base->seconds.median *
                   (run->work > 0 && base->work > 0 ? base->work / run->work : 1);
    if (run->seconds.samples.count < SAMPLES_NEEDED || base->seconds.samples.count < SAMPLES_NEEDED)
        return (Ratio){value, NAN, NAN};
    Uncertainty a = uncertainty_of(run), b = uncertainty_of(base);
    double variance = a.variance + b.variance, margin = 1;
    if (variance > 0) {
        double welch_freedom =
            pow(variance, 2) / (pow(a.variance, 2) / a.freedom + pow(b.variance, 2) / b.freedom);
        margin = exp(student_t(welch_freedom) * sqrt(variance));
    }
    return (Ratio){value, value / margin, value * margin};
}
