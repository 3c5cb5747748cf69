#include "unit.h"

#include "base/memory.h"
#include "workloads/pi/backend.h"
#include "workloads/pi/check.h"

#include <fenv.h>
#include <math.h>

static void sum_range(const PiBackend *backend, void *state, Range terms) {
    Error error;
    PiSum sum;
    if (!backend->sum(state, terms, &sum, &error) ||
        !pi_slice_is_right(terms, sum.high + sum.low, &error))
        fail_msg("%s", error.text);
}

static void sum_ranges(const PiBackend *backend, const Task *task, int64_t most_blocks, int count) {
    Error error;
    void *state = backend->create(task, &error);
    assert_non_null(state);
    /* Only in the first blocks is the single-precision part large enough for the check to see. */
    for (int64_t first = PI_FIRST_BLOCK; first < PI_FIRST_BLOCK + 4; first++)
        for (int64_t blocks = 1; blocks <= most_blocks; blocks *= 7)
            sum_range(backend, state,
                      (Range){first * PI_BLOCK_TERMS, (first + blocks) * PI_BLOCK_TERMS});
    /* Every alignment and magnitude, up to the last term that a job can ask for. */
    uint64_t seed = 1;
    for (int i = 0; i < count; i++) {
        int64_t begin = random_between(&seed, 0, 1000000000000000 >> random_between(&seed, 0, 50));
        int64_t length = random_between(&seed, 0, 1 << random_between(&seed, 0, 18));
        sum_range(backend, state, (Range){begin, begin + length});
    }
    backend->destroy(state);
}

TEST(cpu_sums_any_range) {
    sum_ranges(&pi_cpu, &(Task){.threads = 1}, 3000, 2000);
}

TEST(gpu_sums_any_range) {
    Error error;
    Gpu *gpu = gpu_open(0, 3, &error);
    if (!gpu)
        skip();
    /* Enough for each thread of a large GPU to go round its outer loop twice. */
    sum_ranges(IF_CUDA(&pi_gpu), &(Task){.gpu = gpu}, 50000000, 20);
    gpu->info.multiprocessors = 1;
    sum_ranges(IF_CUDA(&pi_gpu), &(Task){.gpu = gpu}, 200000, 500);
    gpu_close(gpu);
}

static long double polynomial(const float *coefficients, int count, long double x) {
    long double value = 0;
    while (count-- > 0)
        value = value * x + coefficients[count];
    return value;
}

/* The identity holds for any c. As x grows, each coefficient in turn comes to matter. */
TEST(fraction_is_the_rest_of_a_block) {
    const PiFraction fraction = pi_fraction();
    for (int exponent = -10; exponent <= 16; exponent++) {
        long double x = ldexpl(1, exponent), square = 1 / x + PI_SHIFT, block = 0;
        for (int i = 0; i < PI_DEGREE; i++) {
            long double j = (2.0L * i + 1) / PI_BLOCK_TERMS;
            block += (i % 2 ? 2 : -2) * j / (square - j * j);
        }
        long double rest = x * x * x * polynomial(fraction.s, LENGTH(fraction.s), x) /
                           polynomial(fraction.t, LENGTH(fraction.t), x);
        assert_true(fabsl(rest / (block - x) - 1) < 2e-7L);
    }
}

/* Before PI_FIRST_BLOCK the single-precision part is larger, which shows its higher powers. */
TEST(cpu_gets_the_second_part_right) {
    const PiFraction fraction = pi_fraction();
    for (int64_t block = 1; block < 8; block++) {
        PiSum sum = ISA_PICK(pi_sum_blocks)(&fraction, block, 1);
        Range terms = {block * PI_BLOCK_TERMS, (block + 1) * PI_BLOCK_TERMS};
        long double c = pi_centre(block), first_part = PI_WEIGHT / (c * c - PI_SHIFT);
        assert_true(fabsl((sum.high - first_part) / (pi_reference(terms) - first_part) - 1) <
                    2e-6L);
    }
}

/* x86 is many times slower on subnormal numbers. */
TEST(cpu_never_underflows) {
    const PiFraction fraction = pi_fraction();
    feclearexcept(FE_ALL_EXCEPT);
    for (int64_t first = 1000000000000000 / PI_BLOCK_TERMS; first >= PI_FIRST_BLOCK; first /= 2)
        ISA_PICK(pi_sum_blocks)(&fraction, first, 100);
    assert_false(fetestexcept(FE_UNDERFLOW | FE_OVERFLOW));
}

/* The values were worked out with exact fractions. */
TEST(reference_matches_known_sums) {
    assert_true(pi_reference((Range){0, 1}) == 4);
    assert_true(fabsl(pi_reference((Range){0, 3}) - 52.0L / 15) < 1e-18L);
    assert_true(fabsl(pi_reference((Range){0, 1000}) - 3.140592653839792925963L) < 2e-18L);
    assert_true(fabsl(pi_reference((Range){0, 5001}) - 3.141792613595792838402L) < 2e-18L);
}

TEST(check_refuses_a_missing_pair_a_small_error_and_nan) {
    Error why_not;
    Range far = {750000000000, 1000000000000}, short_of_far = {far.begin, far.end - 2};
    assert_true(pi_slice_is_right(far, (double)pi_reference(far), &why_not));
    assert_false(pi_slice_is_right(far, (double)pi_reference(short_of_far), &why_not));
    assert_false(pi_slice_is_right(far, NAN, &why_not));

    double total = (double)pi_reference((Range){0, 1000000000});
    assert_true(pi_total_is_right(1000000000, total, &why_not));
    assert_false(pi_total_is_right(1000000000, total + 3e-15, &why_not));
    assert_false(pi_total_is_right(1000000000, M_PI, &why_not));
    assert_false(pi_total_is_right(1000000000, NAN, &why_not));
}

TEST(slices_cover_the_work_once) {
    uint64_t seed = 2;
    for (int i = 0; i < 500; i++) {
        double shares[40];
        Task task = {.ranks = (int)random_between(&seed, 1, LENGTH(shares)), .shares = shares};
        for (int rank = 0; rank < task.ranks; rank++)
            shares[rank] = 1.0 / task.ranks;
        int64_t total = random_between(&seed, 1, 1000000000000000 >> random_between(&seed, 0, 49));
        int64_t next = 0;
        for (int rank = 0; rank < task.ranks; rank++) {
            Range slice = task_slice(&task, rank, total);
            assert_true(slice.begin == next);
            assert_in_range(slice.end - slice.begin - total / task.ranks + 1, 0, 2);
            next = slice.end;
        }
        assert_true(next == total);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_sums_any_range),
        cmocka_unit_test(gpu_sums_any_range),
        cmocka_unit_test(fraction_is_the_rest_of_a_block),
        cmocka_unit_test(cpu_gets_the_second_part_right),
        cmocka_unit_test(cpu_never_underflows),
        cmocka_unit_test(reference_matches_known_sums),
        cmocka_unit_test(check_refuses_a_missing_pair_a_small_error_and_nan),
        cmocka_unit_test(slices_cover_the_work_once),
    };
    return cmocka_run_group_tests_name("pi", tests, NULL, NULL);
}
