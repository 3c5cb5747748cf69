/* peak_cpu multiply|root COUNT: the time that one core needs for COUNT independent multiply-adds,
 * or for COUNT square roots and divisions, in double precision. */
#include "base/simd.h"
#include "bench.h"

#include <math.h>
#include <string.h>

enum { CHAINS = 12, ROUNDS = 1000000, REPEATS = 9 };

static Doubles values[CHAINS];

/* Read at run time, so that the compiler cannot work the loops out. */
static volatile double small = 1e-9;

static void multiply(void) {
    const double factor = small;
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < CHAINS; i++)
            values[i] = values[i] * factor + values[i];
}

static void root(void) {
    const double factor = small;
    double *value = (double *)values;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CHAINS * DOUBLE_LANES; i++)
            value[i] = factor / sqrt(value[i]);
        /* Or gcc 13 swaps the loops, which leaves one scalar chain. */
        __asm__ volatile("" ::: "memory");
    }
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    double samples[REPEATS], sum = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for (int i = 0; i < CHAINS; i++)
            values[i] = (Doubles){0} + (1 + drand48());
        double start = bench_now();
        (strcmp(argv[1], "root") == 0 ? root : multiply)();
        samples[repeat] = bench_now() - start;
        for (int i = 0; i < CHAINS; i++)
            sum += values[i][0];
    }
    const double done = (double)ROUNDS * CHAINS * DOUBLE_LANES;
    printf("%.9f\n", bench_median(samples, REPEATS) * strtod(argv[2], NULL) / done);
    return !(sum > 0);
}
