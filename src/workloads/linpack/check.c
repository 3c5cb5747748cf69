#include "workloads/linpack/check.h"

#include "base/memory.h"
#include "workloads/mpi/team.h"

#include <float.h>
#include <math.h>

enum { PROBES = 2 };

/* What a pass over this rank's share of A's rows finds. Each array has `size` elements, and those
 * that are NULL are left out. */
typedef struct {
    const double *x;
    double *products, *row_sums; /* A x, and of magnitudes */
    double *column_sizes;        /* the largest magnitude, with each row scaled to a sum of 1 */
} Pass;

static void pass_rows(Pass pass, const double *elements, Range rows, int size) {
#pragma omp parallel for schedule(static)
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const double *a = elements + (row - rows.begin) * size;
        double product = 0, sum = 0;
#pragma omp simd reduction(+ : product, sum)
        for (int i = 0; i < size; i++) {
            product += a[i] * pass.x[i];
            sum += fabs(a[i]);
        }
        pass.products[row] = product;
        pass.row_sums[row] = sum;
    }
    for (int64_t row = rows.begin; pass.column_sizes && row < rows.end; row++)
        for (int i = 0; i < size; i++)
            pass.column_sizes[i] =
                fmax(pass.column_sizes[i],
                     fabs(elements[(row - rows.begin) * size + i]) / pass.row_sums[row]);
}

/* Every rank gets all of the results. */
static bool make_pass(const Problem *problem, Task *task, Pass pass, Error *error) {
    const int size = problem->size, each = problem_chunk_rows(problem);
    AUTO_FREE double *elements = memory_zeroed((size_t)each * (size_t)size, sizeof *elements);
    for (Range rest = range_part((Range){0, size}, task->rank, task->ranks); rest.begin < rest.end;
         rest.begin += each) {
        if (!problem_rows(problem, range_start(rest, each), elements, error))
            return false;
        pass_rows(pass, elements, range_start(rest, each), size);
        task->progress(task, 0);
    }
    team_sum(task, pass.products, size);
    team_sum(task, pass.row_sums, size);
    if (pass.column_sizes)
        team_max(task, pass.column_sizes, size);
    return true;
}

static double *new_vector(const Problem *problem) {
    return memory_zeroed((size_t)problem->size, sizeof(double));
}

bool linpack_residual(const Problem *problem, Task *task, const double *x, double *residual,
                      Error *error) {
    const int size = problem->size;
    AUTO_FREE double *products = new_vector(problem), *sums = new_vector(problem);
    if (!make_pass(problem, task, (Pass){x, products, sums, NULL}, error))
        return false;
    for (int i = 0; i < size; i++)
        products[i] -= problem->b[i];
    *residual =
        problem_scaled_residual(problem, vector_largest(products, size), vector_largest(sums, size),
                                vector_largest(x, size), vector_largest(problem->b, size));
    team_max(task, residual, 1);
    return true;
}

/* Each unknown is sized by its column, so that the user's choice of units does not count. */
static bool probe(LinpackSolver *solver, Task *task, int number, const double *column_sizes,
                  double *estimate, Error *error) {
    const Problem *problem = solver->problem;
    const int size = problem->size;
    AUTO_FREE double *known = new_vector(problem), *found = new_vector(problem),
                     *b = new_vector(problem), *sums = new_vector(problem);
    problem_generate(problem, SEQUENCE_PROBES,
                     range_shift((Range){0, size}, (int64_t)number * size), known);
    for (int i = 0; i < size; i++)
        known[i] = (known[i] + copysign(0.5, known[i])) / fmax(column_sizes[i], DBL_MIN);
    if (!make_pass(problem, task, (Pass){known, b, sums, NULL}, error))
        return false;
    linpack_solver_solve(solver, task, b, found);
    for (int i = 0; i < size; i++)
        found[i] = found[i] / known[i] - 1;
    *estimate = fmax(*estimate, vector_largest(found, size));
    return processor_is_ok(&solver->factors.processor, error);
}

bool linpack_estimate_error(LinpackSolver *solver, Task *task, double *estimate, Error *error) {
    const Problem *problem = solver->problem;
    AUTO_FREE double *products = new_vector(problem), *sums = new_vector(problem),
                     *column_sizes = new_vector(problem);
    bool ok = make_pass(problem, task, (Pass){problem->b, products, sums, column_sizes}, error);
    *estimate = 0;
    for (int number = 0; ok && number < PROBES; number++)
        ok = probe(solver, task, number, column_sizes, estimate, error);
    if (ok)
        team_max(task, estimate, 1);
    return ok;
}
