/* The series 4/1 - 4/3 + 4/5 - ..., as the CPU and the GPU both sum it. Term k is ±4/(2k + 1).
 *
 * The plain method divides once for each term. The merged method takes neighbours in pairs,
 *
 *     4/(m - 1) - 4/(m + 1) = 8/d,  where d = m² - 1 and m = 2k + 2 is the pair's middle,
 *
 * and adds each 1/d to a running fraction, which is divided once for a group of pairs:
 *
 *     top/bottom + 1/d = (top d + bottom)/(bottom d).
 *
 * A group goes from its central pair outwards, to m + 4, m - 4, m + 8, m - 8 ... In that order each
 * d follows from the one before with a single multiply-add: hop j adds 8j(m + 2) if j is odd, and
 * takes away 8jm if j is even. So a pair costs three instructions.
 *
 * All pairs of a range have the sign of its first term, so nothing cancels. At worst, rounding
 * costs a group 55 × 2^-53 of its size, where the check allows 90. */
#pragma once

#include "workloads/range.h"

typedef enum { PI_MERGED = 1, PI_PLAIN } PiMethod;

enum {
    PI_GROUP_PAIRS = 25, /* odd, so that one is central */
    PI_GROUP_TERMS = 2 * PI_GROUP_PAIRS,
    /* Earlier pairs are divided one by one: they are so large that a group's rounding would show
     * in the total. */
    PI_FIRST_GROUPED = 4096,
};

/* In a group, m is multiplied by this. Up to term 1e15, d then lies between 2^-38 and 2^38, and a
 * product of 25 fits in a double. */
#define PI_UNIT (1.0 / 4294967296.0)

/* A sum that keeps its rounding errors: the value is high + low. */
typedef struct {
    double high, low;
} PiSum;

/* Knuth's two-sum. Where `value` is never the larger, kernels use Dekker's shorter form. */
PORTABLE PiSum pi_add(PiSum sum, double value) {
    double high = sum.high + value, taken = high - sum.high;
    PiSum result = {high, sum.low + ((sum.high - (high - taken)) + (value - taken))};
    return result;
}

PORTABLE PiSum pi_join(PiSum a, PiSum b) {
    a.low += b.low;
    return pi_add(a, b.high);
}

PORTABLE double pi_numerator(int64_t k) {
    return k % 2 ? -4 : 4;
}

PORTABLE double pi_denominator(int64_t k) {
    return (double)(2 * k + 1);
}

/* The pair that starts at term k, or that term alone if it is the last before `end`. */
PORTABLE double pi_pair(int64_t k, int64_t end) {
    return k + 1 < end ? 2 * pi_numerator(k) / (pi_denominator(k) * pi_denominator(k + 1))
                       : pi_numerator(k) / pi_denominator(k);
}

/* The central m of the group that starts at term k. It is exact, and so are its differences. */
PORTABLE double pi_centre(int64_t k) {
    return (double)(2 * k + PI_GROUP_TERMS) * PI_UNIT;
}

/* Turns the top/bottom of the group that starts at term k into the sum of its terms. */
PORTABLE double pi_group_factor(int64_t k) {
    return 2 * pi_numerator(k) * PI_UNIT * PI_UNIT;
}

/* The obvious loops, a term or a pair at a time. The CPU uses them where a vector is not full. */
PiSum pi_add_terms(PiSum sum, int64_t begin, int64_t end);
PiSum pi_add_pairs(PiSum sum, int64_t begin, int64_t end);

/* The part of `terms` to sum in groups, `step` terms at a time. It leaves whole pairs before it. */
Range pi_grouped(Range terms, int64_t step);

/* As range_part(), but it splits no pair: subtracting far terms would leave no correct digits. */
Range pi_part(Range terms, int part, int parts);
