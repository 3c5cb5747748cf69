#include "unit.h"

#include "test_gpu.h"

#include "base/memory.h"
#include "workloads/pi/backend.h"
#include "workloads/pi/check.h"

#include <fenv.h>
#include <math.h>

static const PiMethod methods[] = {PI_MERGED, PI_PLAIN};
static const int64_t most_terms = 1000000000000000;

/* The sum, which must pass the check. */
static PiSum sum_range(const PiBackend *backend, void *state, PiMethod method, Range terms) {
    Error error;
    PiSum sum;
    if (!backend->sum(state, method, terms, &sum, &error) ||
        !pi_slice_is_right(method, terms, sum.high + sum.low, &error) ||
        (terms.begin == 0 && !pi_total_is_right(terms.end, sum.high + sum.low, &error)))
        fail_msg("%s: %s", method == PI_PLAIN ? "plain" : "merged", error.text);
    return sum;
}

static void sum_ranges(const PiBackend *backend, const Task *task, int most_bits, int count) {
    Error error;
    void *state = backend->create(task, &error);
    assert_non_null(state);
    for (const PiMethod *method = methods; method < methods + LENGTH(methods); method++) {
        /* Where groups begin, and where their products come nearest to a double's limits. */
        for (int64_t shift = -3; shift <= 3; shift++) {
            Range first = {PI_FIRST_GROUPED + shift, 30000};
            sum_range(backend, state, *method, first);
            sum_range(backend, state, *method, (Range){0, first.begin});
            sum_range(backend, state, *method, (Range){1, first.begin});
            sum_range(backend, state, *method, (Range){most_terms - 30000 + shift, most_terms});
        }
        /* Every alignment and magnitude. */
        uint64_t seed = 1;
        for (int i = 0; i < count; i++) {
            int64_t begin = random_between(&seed, 0, most_terms >> random_between(&seed, 0, 52));
            int64_t length =
                random_between(&seed, 0, (int64_t)1 << random_between(&seed, 0, most_bits));
            sum_range(backend, state, *method, (Range){begin, begin + length});
        }
    }
    backend->destroy(state);
}

/* In short slices up to term 1e12, the right sum is spoilt by leaving out one term or negating it,
 * and a merged one by leaving out a pair too. */
static void spoil_single_terms(const PiBackend *backend, const Task *task) {
    Error error;
    void *state = backend->create(task, &error);
    assert_non_null(state);
    uint64_t seed = 3;
    for (int i = 0; i < 1000; i++) {
        PiMethod method = methods[i % 2];
        int64_t begin = random_between(&seed, 0, 1000000000000 >> (i % 4 < 2 ? 0 : i % 39));
        Range terms = {begin, begin + random_between(&seed, 1, 10000)};
        int64_t k = random_between(&seed, terms.begin, terms.end - 1);
        PiSum sum = sum_range(backend, state, method, terms);
        double term = (k % 2 ? -4.0 : 4.0) / (double)(2 * k + 1), right = sum.high + sum.low;
        assert_false(pi_slice_is_right(method, terms, right - term, &error));
        assert_false(pi_slice_is_right(method, terms, right - 2 * term, &error));
        if (method == PI_MERGED)
            assert_false(pi_slice_is_right(method, terms, right - pi_pair(k, terms.end), &error));
    }
    backend->destroy(state);
}

TEST(cpu_sums_any_range) {
    sum_ranges(&pi_cpu, &(Task){.threads = 1}, 18, 1500);
    sum_ranges(&pi_cpu, &(Task){.threads = 3}, 16, 50);
}

TEST(cpu_check_sees_one_term) {
    spoil_single_terms(&pi_cpu, &(Task){.threads = 1});
}

TEST(gpu_sums_any_range) {
    Gpu *gpu = test_gpu_open(3);
    if (!gpu)
        skip_because("no usable GPU");
    /* Enough for each thread of a large GPU to go round its loop several times. */
    sum_ranges(&pi_gpu, &(Task){.gpu = gpu}, 29, 100);
    gpu->info.multiprocessors = 1;
    sum_ranges(&pi_gpu, &(Task){.gpu = gpu}, 22, 500);
    gpu_close(gpu);
}

TEST(gpu_check_sees_one_term) {
    Gpu *gpu = test_gpu_open(1);
    if (!gpu)
        skip_because("no usable GPU");
    spoil_single_terms(&pi_gpu, &(Task){.gpu = gpu});
    gpu_close(gpu);
}

/* x86 is many times slower on subnormal numbers. */
TEST(cpu_stays_within_the_range_of_doubles) {
    feclearexcept(FE_ALL_EXCEPT);
    for (int64_t end = most_terms; end > 0; end /= 2)
        ISA_PICK(pi_sum_merged)((Range){end > 10000 ? end - 10000 : 0, end});
    assert_false(fetestexcept(FE_UNDERFLOW | FE_OVERFLOW));
}

TEST(plain_tolerance_follows_the_magnitudes) {
    const Range ranges[] = {{2, 12}, {500, 3000}, {1001, 90001}, {999999999000, 1000000000000}};
    for (size_t i = 0; i < LENGTH(ranges); i++) {
        Error why_not;
        long double tolerance = 0, right = pi_reference(ranges[i]);
        for (int64_t k = ranges[i].begin; k < ranges[i].end; k++)
            tolerance += 0x1p-52L * 4 / (2 * k + 1);
        assert_true(pi_slice_is_right(PI_PLAIN, ranges[i], right + 0.9L * tolerance, &why_not));
        assert_false(pi_slice_is_right(PI_PLAIN, ranges[i], right - 1.1L * tolerance, &why_not));
        assert_false(pi_slice_is_right(PI_PLAIN, ranges[i], NAN, &why_not));
    }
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
    assert_true(pi_slice_is_right(PI_MERGED, far, (double)pi_reference(far), &why_not));
    assert_false(pi_slice_is_right(PI_MERGED, far, (double)pi_reference(short_of_far), &why_not));
    assert_false(pi_slice_is_right(PI_MERGED, far, NAN, &why_not));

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
        cmocka_unit_test(cpu_check_sees_one_term),
        cmocka_unit_test(gpu_sums_any_range),
        cmocka_unit_test(gpu_check_sees_one_term),
        cmocka_unit_test(cpu_stays_within_the_range_of_doubles),
        cmocka_unit_test(plain_tolerance_follows_the_magnitudes),
        cmocka_unit_test(reference_matches_known_sums),
        cmocka_unit_test(check_refuses_a_missing_pair_a_small_error_and_nan),
        cmocka_unit_test(slices_cover_the_work_once),
    };
    return cmocka_run_group_tests_name("pi", tests, NULL, NULL);
}
