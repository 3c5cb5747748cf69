/* Both methods on one core; series.h explains them. Each lane of a vector keeps a sum of its own,
 * whose values have one sign and shrink. */
#include "base/simd.h"
#include "workloads/pi/backend.h"

/* Vectors of groups that are worked on together, to hide the multiply-add's latency. */
enum { CHAINS = 4, STEP = CHAINS * DOUBLE_LANES * PI_GROUP_TERMS };

typedef struct {
    Doubles high, low;
} Sums;

static Sums add_smaller(Sums sums, Doubles values) {
    Doubles high = sums.high + values;
    return (Sums){high, sums.low + (values - (high - sums.high))};
}

static PiSum join_lanes(Sums sums) {
    PiSum sum = {0, 0};
    for (int lane = 0; lane < DOUBLE_LANES; lane++)
        sum = pi_join(sum, (PiSum){sums.high[lane], sums.low[lane]});
    return sum;
}

PiSum ISA_NAME(pi_sum_plain)(Range terms) {
    Doubles numerators = {0}, denominators = {0};
    for (int lane = 0; lane < DOUBLE_LANES; lane++) {
        numerators[lane] = pi_numerator(terms.begin + lane);
        denominators[lane] = pi_denominator(terms.begin + lane);
    }
    Sums sums = {{0}, {0}};
    int64_t k = terms.begin;
    for (; k + DOUBLE_LANES <= terms.end; k += DOUBLE_LANES) {
        sums = add_smaller(sums, numerators / denominators);
        denominators += 2.0 * DOUBLE_LANES;
    }
    return pi_add_terms(join_lanes(sums), k, terms.end);
}

/* Adds 1/d to top/bottom. */
static void add_reciprocal(Doubles *top, Doubles *bottom, Doubles d) {
    *top = *top * d + *bottom;
    *bottom *= d;
}

/* The sum of top/bottom over a step's groups, whose first vector has these centres. */
static Doubles sum_groups(Doubles centres, const double hops[PI_GROUP_PAIRS]) {
    Doubles m[CHAINS], d[CHAINS], top[CHAINS], bottom[CHAINS], sum = {0};
    for (int i = 0; i < CHAINS; i++) {
        m[i] = centres + i * (pi_centre(STEP / CHAINS) - pi_centre(0));
        d[i] = m[i] * m[i] - PI_UNIT * PI_UNIT;
        top[i] = (Doubles){0} + 1;
        bottom[i] = d[i];
    }
    for (int hop = 1; hop < PI_GROUP_PAIRS; hop += 2) {
        for (int i = 0; i < CHAINS; i++) {
            d[i] += hops[hop] * (m[i] + 2 * PI_UNIT);
            add_reciprocal(&top[i], &bottom[i], d[i]);
            d[i] -= hops[hop + 1] * m[i];
            add_reciprocal(&top[i], &bottom[i], d[i]);
        }
    }
    for (int i = 0; i < CHAINS; i++)
        sum += top[i] / bottom[i];
    return sum;
}

PiSum ISA_NAME(pi_sum_merged)(Range terms) {
    Range grouped = pi_grouped(terms, STEP);
    Doubles centres = {0};
    for (int64_t lane = 0; lane < DOUBLE_LANES; lane++)
        centres[lane] = pi_centre(grouped.begin + lane * PI_GROUP_TERMS);
    double hops[PI_GROUP_PAIRS]; /* a load is cheaper than working them out in the loop */
    for (int hop = 0; hop < PI_GROUP_PAIRS; hop++)
        hops[hop] = 8 * PI_UNIT * hop;
    Sums sums = {{0}, {0}};
    for (int64_t k = grouped.begin; k < grouped.end; k += STEP) {
        sums = add_smaller(sums, pi_group_factor(terms.begin) * sum_groups(centres, hops));
        centres += pi_centre(STEP) - pi_centre(0);
    }
    PiSum sum = pi_add_pairs(join_lanes(sums), terms.begin, grouped.begin);
    return pi_add_pairs(sum, grouped.end, terms.end);
}
