#include "base/simd.h"
#include "workloads/pi/backend.h"

/* Four vectors give eight independent chains, which hides the multiply-add's latency. A plain sum
 * of ROUNDS values loses at most a few units in the last place. */
enum { VECTORS = 4, STEP = VECTORS * FLOAT_LANES, ROUNDS = 32 };

/* One value for each block of a step. */
typedef union {
    Floats vector[VECTORS];
    float lane[STEP];
} Singles;

static inline Singles quotients(const PiFraction *fraction, const Singles *x) {
    Singles s, t;
    for (int i = 0; i < VECTORS; i++) {
        const float *top = &fraction->t[PI_DEGREE - 2];
        s.vector[i] = (Floats){0} + fraction->s[PI_DEGREE - 2];
        t.vector[i] = (top[2] * x->vector[i] + top[1]) * x->vector[i] + top[0];
    }
    for (int power = PI_DEGREE - 3; power >= 0; power--)
        for (int i = 0; i < VECTORS; i++) {
            s.vector[i] = s.vector[i] * x->vector[i] + fraction->s[power];
            t.vector[i] = t.vector[i] * x->vector[i] + fraction->t[power];
        }
    for (int i = 0; i < VECTORS; i++)
        s.vector[i] /= t.vector[i];
    return s;
}

PiSum ISA_NAME(pi_sum_blocks)(const PiFraction *fraction, int64_t first, int64_t count) {
    PiSum sum = {0, 0};
    double centre[STEP];
    for (int i = 0; i < STEP; i++)
        centre[i] = pi_centre(first + i);
    while (count > 0) {
        double partial[STEP] = {0};
        for (int round = 0; round < ROUNDS && count > 0; round++, count -= STEP) {
            double x[STEP];
            Singles short_x;
            for (int i = 0; i < STEP; i++) {
                x[i] = 1 / (centre[i] * centre[i] - PI_SHIFT);
                short_x.lane[i] = (float)x[i];
                centre[i] += pi_centre(STEP) - pi_centre(0);
            }
            const Singles quotient = quotients(fraction, &short_x);
            for (int64_t i = count; i < STEP; i++)
                x[i] = 0;
            for (int i = 0; i < STEP; i++)
                partial[i] += x[i] * (1 + x[i] * x[i] * quotient.lane[i]);
        }
        for (int i = 0; i < STEP; i++)
            sum = pi_add(sum, PI_WEIGHT * partial[i]);
    }
    return sum;
}
