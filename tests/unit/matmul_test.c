#include "unit.h"

#include "test_gpu.h"

#include "base/memory.h"
#include "base/text.h"
#include "workloads/matmul/check.h"
#include "workloads/matmul/cpu_kernels.h"
#include "workloads/matmul/worker.h"
#include "workloads/random.h"

#include <float.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static Product random_shape(uint64_t *seed, int most_side, int most_count) {
    Product shape = {.rows = (int)random_between(seed, 1, most_side),
                     .inner = (int)random_between(seed, 1, most_side),
                     .columns = (int)random_between(seed, 1, most_side),
                     .single = random_between(seed, 0, 1),
                     .count = random_between(seed, 1, most_count)};
    return shape;
}

static Range all_rows(const Product *shape) {
    return (Range){0, shape->count * shape->rows};
}

/* The generated operands, and their product by the definition. */
static Product plain_product(const Problem *problem) {
    Product p = problem->shape;
    ProductBytes bytes = product_bytes(&p);
    Error error;
    p.a = memory_zeroed(bytes.a, 1), p.b = memory_zeroed(bytes.b, 1);
    p.c = memory_zeroed(bytes.c, 1);
    assert_true(problem_read(problem, OPERAND_A, all_rows(&p), p.a, &error));
    assert_true(problem_read(problem, OPERAND_B, (Range){0, p.count * p.inner}, p.b, &error));
    for (int64_t row = 0; row < p.count * p.rows; row++)
        for (int j = 0; j < p.columns; j++) {
            double sum = 0;
            for (int k = 0; k < p.inner; k++)
                sum += real_get(p.a, row * p.inner + k, p.single) *
                       real_get(p.b, (row / p.rows * p.inner + k) * p.columns + j, p.single);
            real_set(p.c, row * p.columns + j, p.single, sum);
        }
    return p;
}

static void free_product(const Product *product) {
    free(product->a), free(product->b), free(product->c);
}

/* Every term is positive, so rounding is relative to the result. */
static double rounding(const Product *shape) {
    return (shape->inner + 1.0) * (shape->single ? FLT_EPSILON : DBL_EPSILON);
}

static void assert_rows_match(const Product *plain, Range rows, const void *found) {
    for (int64_t i = 0; i < range_length(rows) * plain->columns; i++) {
        double expected = real_get(plain->c, rows.begin * plain->columns + i, plain->single);
        if (!(fabs(real_get(found, i, plain->single) - expected) <= rounding(plain) * expected))
            fail_msg("element %lld of %lld products of %d x %d x %d (single: %d) is wrong",
                     (long long)i, (long long)plain->count, plain->rows, plain->inner,
                     plain->columns, plain->single);
    }
}

TEST(blocks_cover_any_range_and_stay_within_a_matrix_or_take_whole_ones) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 2000; trial++) {
        Product shape = random_shape(&seed, 9, 9);
        int64_t begin = random_between(&seed, 0, all_rows(&shape).end - 1);
        Range left = {begin, random_between(&seed, begin + 1, all_rows(&shape).end)};
        int64_t wanted = random_between(&seed, 1, 100), blocks = 0;
        bool at_once = wanted >= all_rows(&shape).end;
        for (Range block; left.begin < left.end; left.begin = block.end, blocks++) {
            block = product_block(&shape, left, wanted);
            assert_true(block.begin == left.begin && block.begin < block.end);
            assert_true(block.end <= left.end && range_length(block) < wanted + shape.rows);
            assert_true(block.begin / shape.rows == (block.end - 1) / shape.rows ||
                        (block.begin % shape.rows == 0 && block.end % shape.rows == 0));
        }
        assert_true(!at_once || blocks <= 3);
    }
}

static void assert_kernel_is_right(Product shape, bool bypass_cache) {
    enum { GUARD = 64 };
    Product plain = plain_product(&(Problem){.shape = shape}), fast = plain;
    size_t bytes = product_bytes(&shape).c;
    AUTO_FREE unsigned char *c = memset(memory_zeroed(bytes + GUARD, 1), 0xff, bytes + GUARD);
    fast.c = c;
    ISA_PICK(matmul_small)(&fast, bypass_cache);
    assert_rows_match(&plain, all_rows(&shape), c);
    for (int i = 0; i < GUARD; i++)
        assert_int_equal(c[bytes + i], 0xff);
    free_product(&plain);
}

TEST(the_cpu_kernel_takes_every_shape_and_writes_nothing_past_it) {
    uint64_t seed = 2;
    for (int size = 1; size <= MATMUL_SMALL; size++)
        for (int kind = 0; kind < 4; kind++)
            assert_kernel_is_right(
                (Product){size, size, size, kind % 2, .count = 3 + 2000 / size / size}, kind / 2);
    for (int trial = 0; trial < 1000; trial++)
        assert_kernel_is_right(random_shape(&seed, trial % 2 ? 6 : MATMUL_SMALL, 40), trial % 3);
}

TEST(generated_elements_do_not_depend_on_how_many_are_made_at_once) {
    enum { COUNT = 100003 };
    uint64_t seed = 8;
    int64_t count;
    for (int single = 0; single < 2; single++) {
        AUTO_FREE void *at_once = memory_zeroed(COUNT + 2, real_size(single));
        AUTO_FREE void *in_parts = memory_zeroed(COUNT + 2, real_size(single));
        ISA_PICK(matmul_generate)(7, 1, COUNT, single, true, real_at(at_once, 1, single));
        for (Range left = {1, COUNT + 1}; left.begin < left.end; left.begin += count) {
            count = range_length(range_start(left, random_between(&seed, 1, 200)));
            ISA_PICK(matmul_generate)
            (7, left.begin, count, single, random_between(&seed, 0, 1),
             real_at(in_parts, left.begin, single));
        }
        assert_memory_equal(at_once, in_parts, (COUNT + 2) * real_size(single));
        for (int i = 1; i <= COUNT; i++) {
            const double defined = random_unit(7, i);
            assert_true(real_get(at_once, i, single) == (single ? (float)defined : defined));
        }
    }
}

static MatmulFindings findings_of(const Problem *problem, const void *c) {
    Error error;
    Checker *checker = checker_create(problem, &error);
    assert_true(checker && checker_take(checker, all_rows(&problem->shape), c, &error));
    MatmulFindings findings = *checker_findings(checker);
    checker_destroy(checker);
    return findings;
}

/* Any one element that is off by `relative`, or is not finite, fails and is named. */
static void assert_faults_are_found(Product shape, double relative, uint64_t *seed) {
    Problem problem = {.shape = shape, .seed = *seed};
    Product plain = plain_product(&problem);
    MatmulFindings sound = findings_of(&problem, plain.c);
    assert_true(sound.passed && sound.max_error <= rounding(&shape));
    int64_t last = all_rows(&shape).end * shape.columns - 1;
    for (int fault = 0; fault < 5; fault++) {
        int64_t at = fault == 0 ? 0 : fault == 1 ? last : random_between(seed, 0, last);
        double right = real_get(plain.c, at, shape.single);
        double wrong = right + relative * shape.inner;
        real_set(plain.c, at, shape.single, fault == 3 ? NAN : fault == 4 ? -INFINITY : wrong);
        MatmulFindings findings = findings_of(&problem, plain.c);
        AUTO_FREE char *place =
            text_format("[%d, %d, %d]", (int)(at / shape.columns / shape.rows),
                        (int)(at / shape.columns % shape.rows), (int)(at % shape.columns));
        assert_false(findings.passed);
        assert_non_null(strstr(findings.why_not.text, place));
        assert_true(findings.max_error > sound.max_error);
        real_set(plain.c, at, shape.single, right);
    }
    free_product(&plain);
}

TEST(one_wrong_or_nan_element_fails_the_check) {
    uint64_t seed = 3;
    for (int trial = 0; trial < 100; trial++) {
        Product shape = random_shape(&seed, 40, 10);
        assert_faults_are_found(shape, shape.single ? 2e-5 : 1e-13, &seed);
    }
    /* Several strips of matrices, and of one matrix's operands. */
    assert_faults_are_found((Product){5, 5, 5, false, .count = 25000}, 1e-14, &seed);
    assert_faults_are_found((Product){8, 1000, 1000, true, .count = 1}, 1e-4, &seed);
    assert_faults_are_found((Product){600, 1000, 3, false, .count = 2}, 1e-12, &seed);
}

/* As FP32 arithmetic is at its worst: each element is added up in sequence. */
static Product sequential_product(const Problem *problem) {
    Product p = plain_product(problem);
    const float *a = p.a, *b = p.b;
    float *c = memset(p.c, 0, product_bytes(&p).c);
    for (int i = 0; i < p.rows; i++)
        for (int k = 0; k < p.inner; k++)
            for (int j = 0; j < p.columns; j++)
                c[i * p.columns + j] += a[i * p.inner + k] * b[k * p.columns + j];
    return p;
}

TEST(the_worst_order_of_adding_passes_even_where_rounding_is_biased) {
    const int sides[][3] = {{2000, 1, 1},  {2000, 2, 3},    {2000, 5, 5},
                            {300, 33, 33}, {4, 1100, 1100}, {2, 300000, 16}};
    for (size_t i = 0; i < LENGTH(sides); i++) {
        Problem problem = {.shape = {sides[i][0], sides[i][1], sides[i][2], true, .count = 1}};
        Product product = sequential_product(&problem);
        assert_true(findings_of(&problem, product.c).passed);
        free_product(&product);
    }
}

/* The elements of C may be off by 2 before rounding is ruled out, and a term is less than 1. */
TEST(one_term_missing_from_a_row_or_a_tile_fails_at_size_8192) {
    enum { SIZE = 8192, ROWS = 16, COLUMNS = 256, TILE = 16 };
    Problem problem = {.shape = {ROWS, SIZE, COLUMNS, true, .count = 1}};
    Product product = sequential_product(&problem);
    assert_true(findings_of(&problem, product.c).passed);
    const float *a = product.a, *b = product.b;
    uint64_t seed = 5;
    for (int trial = 0; trial < 12; trial++) {
        float c[ROWS][COLUMNS];
        memcpy(c, product.c, sizeof c);
        int64_t k = random_between(&seed, 0, SIZE - 1), row = random_between(&seed, 0, ROWS - 1);
        int64_t column = random_between(&seed, 0, COLUMNS - TILE);
        Range rows = trial % 2 ? (Range){0, TILE} : (Range){row, row + 1};
        Range columns = trial % 2 ? (Range){column, column + TILE} : (Range){0, COLUMNS};
        for (int64_t i = rows.begin; i < rows.end; i++)
            for (int64_t j = columns.begin; j < columns.end; j++)
                c[i][j] -= a[i * SIZE + k] * b[k * COLUMNS + j];
        assert_false(findings_of(&problem, c).passed);
    }
    free_product(&product);
}

static void ignore_progress(Task *task, double fraction) {
    (void)task, (void)fraction;
}

/* Returns its checksum. */
static double run_pass(Worker *worker) {
    double checksum = NAN;
    Error error;
    if (!worker_poison(worker, &error) || !worker_run(worker, &error) ||
        !worker_checksum(worker, &checksum, &error))
        fail_msg("%s", error.text);
    return checksum;
}

/* Of a range that may start and end inside matrices. */
static void assert_worker_is_right(Product shape, bool streamed, Gpu *gpu, uint64_t *seed) {
    json_auto_t *warnings = json_array();
    MatmulSettings own = {.rows = shape.rows,
                          .inner = shape.inner,
                          .columns = shape.columns,
                          .batch = shape.count,
                          .precision = shape.single ? PRECISION_SINGLE : PRECISION_DOUBLE,
                          .data = streamed ? DATA_STREAMED : DATA_RESIDENT};
    const Settings *settings = &(Settings){.streams = 2, .own = &own};
    Task task = {.settings = settings,
                 .threads = omp_get_max_threads(),
                 .gpu = gpu,
                 .warnings = warnings,
                 .progress = ignore_progress};
    Problem problem = problem_from_settings(settings);
    Product plain = plain_product(&problem);
    Range rows = all_rows(&shape);
    rows.begin += random_between(seed, 0, shape.rows - 1);
    rows.end -= random_between(seed, 0, range_length(range_start(rows, shape.rows)) - 1);
    AUTO_FREE void *found = memory_zeroed(product_bytes(&shape).c, 1);
    Worker worker;
    Error error;
    if (!worker_open(&worker, &problem, &task, rows, &error))
        fail_msg("%s", error.text);
    worker.pace.piece = random_between(seed, 1, 2 * range_length(rows));
    double first = run_pass(&worker), checked = NAN;
    worker.pace.piece = random_between(seed, 1, 2 * range_length(rows));
    double second = run_pass(&worker);
    if (!worker_get(&worker, rows, found, &error) || !worker_checksum(&worker, &checked, &error))
        fail_msg("%s", error.text);
    assert_rows_match(&plain, rows, found);

    /* However a pass is cut into pieces, its checksum is the same; without a pass there is none. */
    Checker *checker = checker_create(&problem, &error);
    assert_true(checker && checker_take(checker, rows, found, &error));
    double tolerance = checker_checksum_tolerance(checker);
    assert_true(checker_findings(checker)->passed);
    assert_true(fabs(first - checked) <= tolerance && fabs(second - checked) <= tolerance);
    assert_true(worker_poison(&worker, &error) && worker_checksum(&worker, &checked, &error));
    assert_true(isnan(checked));
    checker_destroy(checker);
    worker_close(&worker);
    free_product(&plain);
}

static void assert_workers_are_right(Gpu *gpu, int trials) {
    uint64_t seed = 4;
    for (int size = 1; size <= MATMUL_SMALL + 1; size++)
        for (int single = 0; single < 2; single++)
            assert_worker_is_right(
                (Product){size, size, size, single, .count = 3 + 2000 / size / size}, false, gpu,
                &seed);
    for (int trial = 0; trial < trials; trial++) {
        int most_side = trial % 10 == 0 ? 100 : trial % 3 ? MATMUL_SMALL : 6;
        assert_worker_is_right(random_shape(&seed, most_side, 1500 / most_side),
                               random_between(&seed, 0, 1), gpu, &seed);
    }
    /* Enough chunks to go round the ring. */
    int64_t scale = gpu ? 50 : 1;
    assert_worker_is_right((Product){3, 2, 3, true, .count = 40001 * scale}, true, gpu, &seed);
    assert_worker_is_right((Product){600, 2, 70, false, .count = 9 * scale}, true, gpu, &seed);
}

TEST(cpu_workers_form_any_range_of_rows) {
    omp_set_num_threads(3);
    assert_workers_are_right(NULL, 60);
    omp_set_num_threads(1);
}

TEST(gpu_workers_form_any_range_of_rows_on_cards_and_on_boards) {
    Gpu *gpu = test_gpu_open(2);
    if (!gpu)
        skip_because("no usable GPU");
    for (int board = 0; board < 2; board++) {
        gpu->info.integrated = gpu->info.watchdog = board;
        gpu->info.fp64_slowdown = board ? 32 : 2;
        assert_workers_are_right(gpu, 200);
    }
    gpu_close(gpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_cover_any_range_and_stay_within_a_matrix_or_take_whole_ones),
        cmocka_unit_test(the_cpu_kernel_takes_every_shape_and_writes_nothing_past_it),
        cmocka_unit_test(generated_elements_do_not_depend_on_how_many_are_made_at_once),
        cmocka_unit_test(one_wrong_or_nan_element_fails_the_check),
        cmocka_unit_test(the_worst_order_of_adding_passes_even_where_rounding_is_biased),
        cmocka_unit_test(one_term_missing_from_a_row_or_a_tile_fails_at_size_8192),
        cmocka_unit_test(cpu_workers_form_any_range_of_rows),
        cmocka_unit_test(gpu_workers_form_any_range_of_rows_on_cards_and_on_boards),
    };
    omp_set_num_threads(1);
    return cmocka_run_group_tests_name("matmul", tests, NULL, NULL);
}
