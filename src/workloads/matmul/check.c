#include "workloads/matmul/check.h"

#include "base/memory.h"
#include "workloads/matmul/checksum.h"
#include "workloads/random.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* What the first stage finds in a row of C. */
typedef struct {
    double error; /* of C x, relative to the size of the row's terms */
    double sum, expected_sum;
} RowSummary;

struct Checker {
    const Problem *problem;
    MatmulFindings findings;
    int64_t a_height, b_height; /* of a strip */
    void *a, *b;                /* a strip of each operand */
    double *x;
    Range b_rows;                 /* those that the next three describe */
    double *b_x, *b_sum, *b_most; /* each row's product with x, sum, and largest magnitude */
    RowSummary *summaries;        /* for each row of a strip */
    double *sums, *weights;       /* a recomputed row of C, and the same from magnitudes */
    double rows_taken;
    double largest_scale; /* no element's terms add up to more than this in magnitude */
};

static int64_t height(int row_length) {
    return MATMUL_STRIP / row_length + 1;
}

static int64_t a_height(const Product *shape) {
    return height(shape->inner > shape->columns ? shape->inner : shape->columns);
}

/* product_block may round a strip up to whole matrices. */
static int64_t most_a_rows(const Product *shape) {
    return a_height(shape) + (shape->rows <= a_height(shape) ? shape->rows : 0);
}

static int64_t most_b_rows(const Product *shape) {
    return (most_a_rows(shape) / shape->rows + 1) * shape->inner;
}

double checker_bytes(const Product *shape) {
    return sizeof(double) *
           ((double)most_a_rows(shape) * (shape->inner + 3.0) +
            ((double)height(shape->columns) + 3) * shape->columns + 3 * (double)most_b_rows(shape));
}

Checker *checker_create(const Problem *problem, Error *error) {
    const Product *shape = &problem->shape;
    Checker *checker = memory_zeroed(1, sizeof *checker);
    *checker = (Checker){.problem = problem,
                         .findings.passed = true,
                         .a_height = a_height(shape),
                         .b_height = height(shape->columns)};
    size_t a_rows = (size_t)most_a_rows(shape), b_rows = (size_t)most_b_rows(shape);
    size_t columns = (size_t)shape->columns, real = real_size(shape->single);
    if (!((checker->a = memory_for_data(a_rows, shape->inner * real, error)) &&
          (checker->b = memory_for_data((size_t)checker->b_height, columns * real, error)) &&
          (checker->summaries = memory_for_data(a_rows, sizeof(RowSummary), error)) &&
          (checker->x = memory_for_data(3 * columns + 3 * b_rows, sizeof(double), error)))) {
        checker_destroy(checker);
        return NULL;
    }
    checker->sums = checker->x + columns;
    checker->weights = checker->sums + columns;
    checker->b_x = checker->weights + columns;
    checker->b_sum = checker->b_x + b_rows;
    checker->b_most = checker->b_sum + b_rows;
    /* From 0.5 to 1 in magnitude, so that every column counts. */
    uint64_t sequence = random_sequence(problem->seed, 2);
    for (size_t j = 0; j < columns; j++) {
        double unit = random_unit(sequence, j);
        checker->x[j] = unit < 0.5 ? unit - 1 : unit;
    }
    return checker;
}

void checker_destroy(Checker *checker) {
    if (!checker)
        return;
    free(checker->a);
    free(checker->b);
    free(checker->summaries);
    free(checker->x);
    free(checker);
}

const MatmulFindings *checker_findings(const Checker *checker) {
    return &checker->findings;
}

/* Relative to the magnitudes of an element's terms. In any order, a sum of n rounded products errs
 * by at most about n epsilon / 2 of them; the sum that it is compared with may err as much again.
 */
static double worst_error(const Product *shape) {
    return (shape->inner + 1.0) * (shape->single ? FLT_EPSILON : DBL_EPSILON);
}

/* In double precision the worst case is tight enough, and a file's errors may all go one way. */
static bool uses_random_error(const Problem *problem) {
    return problem->shape.single && !problem->files[OPERAND_A];
}

/* The same for generated operands. Each addition errs evenly within half a unit in the last place
 * of a partial sum. Adding in sequence is the worst order, and gives a standard deviation of at
 * most sqrt(n) epsilon / 6. This is over seven of those, which chance exceeds less than once in
 * 1e12. */
static double random_error(const Product *shape) {
    return (2 + 1.2 * sqrt(shape->inner)) * FLT_EPSILON;
}

/* Two passes differ by less than twice the error in each element, and the checksum's random signs
 * make those differences add up as a square root. The 1e-10 covers the checksum's own rounding. */
double checker_checksum_tolerance(const Checker *checker) {
    const Product *shape = &checker->problem->shape;
    double relative = uses_random_error(checker->problem) ? 2 * random_error(shape)
                                                          : 16 * worst_error(shape) + 1e-10;
    double each = MATMUL_CHECKSUM_SCALE * checker->largest_scale * relative + DBL_MIN;
    return each * sqrt(checker->rows_taken * shape->columns);
}

INLINE void summarise_b_row(Checker *checker, int64_t in_strip, int64_t at, bool single) {
    int columns = checker->problem->shape.columns;
    double b_x = 0, sum = 0, most = 0;
    for (int j = 0; j < columns; j++) {
        double b = real_get(checker->b, in_strip * columns + j, single);
        b_x += b * checker->x[j];
        sum += b;
        most = most > fabs(b) ? most : fabs(b);
    }
    checker->b_x[at] = b_x;
    checker->b_sum[at] = sum;
    checker->b_most[at] = most;
}

static bool summarise_b(Checker *checker, Range b_rows, Error *error) {
    if (b_rows.begin == checker->b_rows.begin && b_rows.end == checker->b_rows.end)
        return true;
    checker->b_rows = b_rows;
    for (Range left = b_rows, strip; left.begin < left.end; left.begin = strip.end) {
        strip = range_start(left, checker->b_height);
        if (!problem_read(checker->problem, OPERAND_B, strip, checker->b, error))
            return false;
#pragma omp parallel for
        for (int64_t row = strip.begin; row < strip.end; row++)
            if (checker->problem->shape.single)
                summarise_b_row(checker, row - strip.begin, row - b_rows.begin, true);
            else
                summarise_b_row(checker, row - strip.begin, row - b_rows.begin, false);
    }
    return true;
}

/* Fills in the summary of a block's row, and returns a bound on any one element's terms. */
INLINE double summarise_row(Checker *checker, const Product *block, int row, bool single) {
    int64_t first_b = (int64_t)(row / block->rows) * block->inner;
    double expected = 0, scale = 0, found = 0, sum = 0, expected_sum = 0;
    for (int k = 0; k < block->inner; k++) {
        double a = real_get(checker->a, (int64_t)row * block->inner + k, single);
        expected += a * checker->b_x[first_b + k];
        expected_sum += a * checker->b_sum[first_b + k];
        scale += fabs(a) * checker->b_most[first_b + k];
    }
    for (int j = 0; j < block->columns; j++) {
        double c = real_get(block->c, (int64_t)row * block->columns + j, single);
        found += c * checker->x[j];
        sum += c;
    }
    /* Underflow errs by a fixed amount, however small the terms. If the scale overflows, the error
     * is NaN, so that the row is recomputed.
     */
    scale += block->inner * (single ? FLT_MIN : DBL_MIN);
    double error = scale <= DBL_MAX ? fabs(found - expected) / scale : NAN;
    checker->summaries[row] = (RowSummary){error, sum, expected_sum};
    return scale;
}

/* Computes one row of C by the definition, into `sums` and `weights`. */
static bool recompute(Checker *checker, int64_t row, const void *a, Error *error) {
    const Product *shape = &checker->problem->shape;
    Range all = product_operand_rows(shape, OPERAND_B, (Range){row, row + 1});
    memset(checker->sums, 0, shape->columns * sizeof(double));
    memset(checker->weights, 0, shape->columns * sizeof(double));
    for (Range left = all, strip; left.begin < left.end; left.begin = strip.end) {
        strip = range_start(left, checker->b_height);
        if (!problem_read(checker->problem, OPERAND_B, strip, checker->b, error))
            return false;
        for (int64_t k = strip.begin, at = 0; k < strip.end; k++)
            for (int j = 0; j < shape->columns; j++) {
                double term = real_get(a, k - all.begin, shape->single) *
                              real_get(checker->b, at++, shape->single);
                checker->sums[j] += term;
                checker->weights[j] += fabs(term);
            }
    }
    return true;
}

static void fail_element(Checker *checker, int64_t row, int column, double found) {
    const Product *shape = &checker->problem->shape;
    double expected = checker->sums[column];
    const char *remedy = shape->single ? "use precision=double" : "scale the operands down";
    checker->findings.passed = false;
    if (isfinite(found) || checker->weights[column] <= (shape->single ? FLT_MAX : DBL_MAX))
        error_set(&checker->findings.why_not, "it is %.17g, but should be %.17g", found, expected);
    else
        error_set(&checker->findings.why_not, "it overflows; %s", remedy);
    error_prefix(&checker->findings.why_not,
                 "element [%" PRId64 ", %" PRId64 ", %d] of the product", row / shape->rows,
                 row % shape->rows, column);
}

/* Against the recomputed row. Returns the row's error. */
static double compare_elements(Checker *checker, int64_t row, const void *c) {
    const Product *shape = &checker->problem->shape;
    double most = worst_error(shape), worst = 0;
    double underflow = shape->inner * (shape->single ? FLT_MIN : DBL_MIN);
    for (int j = 0; j < shape->columns; j++) {
        double found = real_get(c, j, shape->single);
        double relative = fabs(found - checker->sums[j]) / (checker->weights[j] + underflow);
        if (!(relative <= most)) {
            fail_element(checker, row, j, found);
            return relative;
        }
        worst = fmax(worst, relative);
    }
    return worst;
}

/* Generated terms are positive, so those that are missing from a row add up in its sum, while its
 * random errors grow only as the square root of its length. Rounding is also a little biased: small
 * terms are the commonest, so that each addition loses up to an eighth of the square of the unit in
 * the last place. That matters from a size of about 10,000. */
static double row_sum_tolerance(const Product *shape, double sum) {
    double element = sum / shape->columns, last_place = FLT_EPSILON * element;
    return sqrt(shape->columns) * random_error(shape) * element +
           (double)shape->columns * shape->inner * last_place * last_place / 8;
}

static void check_row_sums(Checker *checker, Range rows) {
    const Product *shape = &checker->problem->shape;
    MatmulFindings *findings = &checker->findings;
    for (int64_t row = rows.begin; row < rows.end && findings->passed; row++) {
        const RowSummary *summary = &checker->summaries[row - rows.begin];
        double tolerance = row_sum_tolerance(shape, summary->expected_sum);
        if (!(fabs(summary->sum - summary->expected_sum) <= tolerance))
            findings->passed = fail(&findings->why_not,
                                    "row [%" PRId64 ", %" PRId64 "] of the product: its sum is "
                                    "%.12g, but should be %.12g to within %.2g",
                                    row / shape->rows, row % shape->rows, summary->sum,
                                    summary->expected_sum, tolerance);
    }
}

static bool take_block(Checker *checker, Range rows, const void *c, Error *error) {
    const Product *shape = &checker->problem->shape;
    MatmulFindings *findings = &checker->findings;
    if (!summarise_b(checker, product_operand_rows(shape, OPERAND_B, rows), error) ||
        !problem_read(checker->problem, OPERAND_A, rows, checker->a, error))
        return false;
    Product block = product_part(shape, rows);
    block.c = (void *)c;
    int count = (int)range_length(rows);
    double sum = 0, largest = checker->largest_scale;
#pragma omp parallel for reduction(+ : sum) reduction(max : largest)
    for (int row = 0; row < count; row++) {
        double scale = block.single ? summarise_row(checker, &block, row, true)
                                    : summarise_row(checker, &block, row, false);
        largest = scale > largest ? scale : largest;
        sum += checker->summaries[row].sum;
    }
    findings->checksum += sum;
    checker->largest_scale = fmin(largest, DBL_MAX);
    checker->rows_taken += count;

    /* n independent errors add up to about sqrt(n) times one. That applies along the row, to the
     * kernel's sum for an element, and to the check's own sums. */
    double along_row = 1 / sqrt(shape->columns);
    double usual = (2 + sqrt(shape->inner) / 2) * (shape->single ? FLT_EPSILON : DBL_EPSILON) +
                   sqrt((double)shape->inner + shape->columns) * DBL_EPSILON;
    for (int64_t row = 0; row < count; row++) {
        double relative = checker->summaries[row].error * along_row;
        if (!(relative <= usual) && findings->passed) {
            if (!recompute(checker, rows.begin + row,
                           real_at(checker->a, row * shape->inner, shape->single), error))
                return false;
            relative = compare_elements(checker, rows.begin + row,
                                        real_at(c, row * shape->columns, shape->single));
        }
        if (!(relative <= findings->max_error))
            findings->max_error = isnan(relative) ? INFINITY : relative;
    }
    if (uses_random_error(checker->problem))
        check_row_sums(checker, rows);
    return true;
}

bool checker_take(Checker *checker, Range rows, const void *c, Error *error) {
    const Product *shape = &checker->problem->shape;
    for (Range left = rows, block; left.begin < left.end; left.begin = block.end) {
        block = product_block(shape, left, checker->a_height);
        const void *at = real_at(c, (block.begin - rows.begin) * shape->columns, shape->single);
        if (!take_block(checker, block, at, error))
            return false;
    }
    return true;
}
