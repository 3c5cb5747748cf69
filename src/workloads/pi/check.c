#include "workloads/pi/check.h"

#include <inttypes.h>
#include <math.h>

enum { DIRECT_TERMS = 1000 };

/* Small terms first, and in pairs that cannot cancel. */
static long double direct_sum(int64_t begin, int64_t end) {
    long double sum = 0;
    int64_t k = end;
    if ((end - begin) % 2 == 1)
        sum = 4 / (2 * (long double)--k + 1);
    for (; k > begin; k -= 2)
        sum += 8 / ((2 * (long double)k - 3) * (2 * (long double)k - 1));
    return begin % 2 ? -sum : sum;
}

/* After n terms the series lacks ±(1/n + this), from the Euler numbers. From n = 1000 on, the first
 * term left out is below 1e-29 of the whole. */
static long double remainder_correction(long double n) {
    long double x = 1 / (4 * n * n);
    return x * (-1 + x * (5 + x * (-61 + x * 1385))) / n;
}

static long double asymptotic_sum(int64_t begin, int64_t end) {
    long double a = (long double)begin, b = (long double)end;
    long double sum = (end - begin) % 2
                          ? (b + a) / (a * b) + remainder_correction(a) + remainder_correction(b)
                          : (b - a) / (a * b) + remainder_correction(a) - remainder_correction(b);
    return begin % 2 ? -sum : sum;
}

long double pi_reference(Range terms) {
    if (range_length(terms) <= DIRECT_TERMS)
        return direct_sum(terms.begin, terms.end);
    if (terms.begin >= DIRECT_TERMS)
        return asymptotic_sum(terms.begin, terms.end);
    /* An even count on the near side gives both parts one sign. */
    int64_t middle = DIRECT_TERMS + terms.begin % 2;
    return direct_sum(terms.begin, middle) + asymptotic_sum(middle, terms.end);
}

/* The sum of the terms' magnitudes. Past the first ones, an integral gives it to seven digits. */
static long double magnitude(Range terms) {
    long double sum = 0;
    int64_t k = terms.begin;
    for (; k < terms.end && k < DIRECT_TERMS; k++)
        sum += 4 / (2 * (long double)k + 1);
    return k < terms.end ? sum + 2 * log1p((double)(terms.end - k) / (double)k) : sum;
}

bool pi_total_is_right(int64_t terms, double total, Error *why_not) {
    long double expected = pi_reference((Range){0, terms});
    return fabsl(total - expected) <= 2e-15L ||
           fail(why_not, "the sum is %.17g, but should be %.17Lg", total, expected);
}

bool pi_slice_is_right(PiMethod method, Range terms, double sum, Error *why_not) {
    long double expected = pi_reference(terms);
    long double tolerance =
        method == PI_PLAIN ? 0x1p-52L * magnitude(terms) : 1e-14L * fabsl(expected);
    return fabsl(sum - expected) <= tolerance ||
           fail(why_not, "terms %" PRId64 " to %" PRId64 " sum to %.17g, but should to %.17Lg",
                terms.begin, terms.end - 1, sum, expected);
}
