/* The doubles of GPUs without FP64, against this machine's own. */
#include "unit.h"

#include "base/length.h"
#include "gpu/soft_double.h"

#include <string.h>

enum { TRIALS = 1000000 };

static double value_of(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Long runs of equal bits make ties and carries likely. */
static uint64_t random_double(uint64_t *seed, int64_t least_field, int64_t most_field) {
    const uint64_t all = ((uint64_t)1 << DOUBLE_BITS) - 1;
    uint64_t mantissa = (uint64_t)random_between(seed, 0, (int64_t)all);
    const uint64_t run = all >> random_between(seed, 0, 52) << random_between(seed, 0, 52) & all;
    const uint64_t choices[] = {mantissa, mantissa | run, mantissa & ~run, run, all & ~run, 0};
    mantissa = choices[random_between(seed, 0, LENGTH(choices) - 1)];
    const uint64_t sign = (uint64_t)random_between(seed, 0, 1) << 63;
    return sign | (uint64_t)random_between(seed, least_field, most_field) << DOUBLE_BITS | mantissa;
}

TEST(a_multiply_add_has_the_hardwares_bits) {
    static const int fields[][6] = {{0, 2046, 0, 2046, 0, 2046},
                                    {1000, 1050, 1000, 1050, 900, 1150},
                                    {0, 1, 1000, 1100, 0, 2},
                                    {480, 540, 480, 540, 0, 3},
                                    {2040, 2046, 1020, 1026, 2040, 2046}};
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        const int *range = fields[trial % LENGTH(fields)];
        const uint64_t a = random_double(&seed, range[0], range[1]),
                       b = random_double(&seed, range[2], range[3]);
        uint64_t c = random_double(&seed, range[4], range[5]);
        if (trial % 3 == 0) /* nearly all cancels */
            c = bits_of(-value_of(a) * value_of(b)) ^ (uint64_t)random_between(&seed, 0, 3);
        const uint64_t right =
            soft_is_finite(c) ? bits_of(fma(value_of(a), value_of(b), value_of(c))) : SOFT_NAN;
        if (soft_fma(a, b, c) != right)
            fail_msg("%a * %a + %a is %a, not %a", value_of(a), value_of(b), value_of(c),
                     value_of(right), value_of(soft_fma(a, b, c)));
    }
}

TEST(so_do_conversions_to_and_from_floats) {
    uint64_t seed = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        const uint64_t wide =
            trial % 9 ? random_double(&seed, 860, 1160) : random_double(&seed, 0, 2046);
        const float narrow = (float)value_of(wide);
        uint32_t bits;
        memcpy(&bits, &narrow, sizeof bits);
        assert_int_equal(soft_to_float(wide), bits);
        assert_int_equal(soft_from_float(bits), isfinite(narrow) ? bits_of(narrow) : SOFT_NAN);
    }
    assert_int_equal(soft_to_float(SOFT_NAN), 0x7fc00000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_multiply_add_has_the_hardwares_bits),
                                       cmocka_unit_test(so_do_conversions_to_and_from_floats)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
