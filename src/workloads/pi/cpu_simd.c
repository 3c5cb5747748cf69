#include "base/simd.h"
#include "workloads/pi/backend.h"

#define INLINE static inline __attribute__((always_inline))

/* Four vectors of floats give eight independent chains, which hides the multiply-add's latency. A
 * plain sum of ROUNDS values loses at most a few units in the last place. */
enum { VECTORS = 4, STEP = VECTORS * FLOAT_LANES, ROUNDS = 64 };

/* One value for each block of a step. */
typedef union {
    Floats vector[VECTORS];
    float lane[STEP];
} StepFloats;

typedef union {
    Doubles vector[2 * VECTORS];
    double lane[STEP];
} StepDoubles;

/* Two of Horner's steps. NEON's multiply-add overwrites its addend, so after only one the value
 * would have to be copied back to its register. */
INLINE Floats two_steps(Floats value, Floats x, const float coefficients[2]) {
    return (value * x + coefficients[1]) * x + coefficients[0];
}

INLINE StepFloats quotients(const PiFraction *fraction, StepFloats x) {
    StepFloats s, t;
    for (int i = 0; i < VECTORS; i++) {
        s.vector[i] = (Floats){0} + fraction->s[PI_DEGREE - 2];
        t.vector[i] = two_steps((Floats){0} + fraction->t[PI_DEGREE], x.vector[i],
                                &fraction->t[PI_DEGREE - 2]);
    }
    for (int power = PI_DEGREE - 4; power >= 0; power -= 2)
        for (int i = 0; i < VECTORS; i++) {
            s.vector[i] = two_steps(s.vector[i], x.vector[i], &fraction->s[power]);
            t.vector[i] = two_steps(t.vector[i], x.vector[i], &fraction->t[power]);
        }
    for (int i = 0; i < VECTORS; i++)
        s.vector[i] /= t.vector[i];
    return s;
}

/* The blocks from `centre` on, short of the factor PI_WEIGHT. */
INLINE StepDoubles evaluate(const PiFraction *fraction, Doubles centre) {
    StepDoubles x, quotient;
    StepFloats single;
    for (int i = 0; i < 2 * VECTORS; i++) {
        const Doubles c = centre + i * (pi_centre(DOUBLE_LANES) - pi_centre(0));
        x.vector[i] = 1 / (c * c - PI_SHIFT);
    }
    for (int i = 0; i < STEP; i++)
        single.lane[i] = (float)x.lane[i];
    single = quotients(fraction, single);
    for (int i = 0; i < STEP; i++)
        quotient.lane[i] = single.lane[i];
    for (int i = 0; i < 2 * VECTORS; i++)
        x.vector[i] += x.vector[i] * x.vector[i] * x.vector[i] * quotient.vector[i];
    return x;
}

PiSum ISA_NAME(pi_sum_blocks)(const PiFraction *fraction, int64_t first, int64_t count) {
    PiSum sum = {0, 0};
    Doubles centre = {0};
    for (int lane = 0; lane < DOUBLE_LANES; lane++)
        centre[lane] = pi_centre(first + lane);
    while (count > 0) {
        Doubles partial = {0};
        for (int round = 0; round < ROUNDS && count > 0; round++, count -= STEP) {
            StepDoubles blocks = evaluate(fraction, centre);
            for (int64_t i = count; i < STEP; i++)
                blocks.lane[i] = 0;
            for (int i = 1; i < 2 * VECTORS; i++)
                blocks.vector[0] += blocks.vector[i];
            partial += blocks.vector[0];
            centre += pi_centre(STEP) - pi_centre(0);
        }
        for (int lane = 0; lane < DOUBLE_LANES; lane++)
            sum = pi_add(sum, PI_WEIGHT * partial[lane]);
    }
    return sum;
}
