#include "workloads/eigen/check.h"

#include "base/memory.h"
#include "workloads/eigen/probes.h"
#include "workloads/random.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A chunk of an array of rows that is too large to hold, or lies on the GPU. */
typedef struct {
    enum { INPUT, VALUES, VECTORS } array;
    void *data;
    Range held;
} RowCache;

typedef struct {
    const EigenSolver *solver;
    int64_t chunk_rows;
    RowCache input, values, vectors;
    Probes probes;
    double tolerance;
    EigenFindings *findings;
    Verdict *verdict;
} Checker;

/* Rounding errors add up like a random walk. Of the 256, syevd uses about 10 on random matrices and
 * about 50 on graded ones, and Jacobi up to 130 at its largest size. */
double eigen_tolerance(const EigenProblem *problem) {
    return 256 * sqrt((double)problem->size) * (problem->single ? FLT_EPSILON : DBL_EPSILON);
}

static const void *row_of(const Checker *checker, RowCache *cache, int64_t row, Error *error) {
    const EigenSolver *solver = checker->solver;
    const EigenProblem *problem = &solver->problem;
    if (row < cache->held.begin || row >= cache->held.end) {
        int64_t all = problem->count * (cache->array == VALUES ? 1 : problem->size);
        Range rows = range_start((Range){row, all}, checker->chunk_rows);
        EigenBlock block = {rows, {0, problem->size}};
        if (!(cache->array == INPUT ? eigen_input_rows(problem, rows, cache->data, error)
              : cache->array == VALUES
                  ? solver->backend->get_values(solver->state, rows, cache->data, error)
                  : solver->backend->get_vectors(solver->state, block, cache->data, error)))
            return NULL;
        cache->held = rows;
    }
    return real_at(cache->data, (row - cache->held.begin) * problem->size, problem->single);
}

static bool multiply_probes(Checker *checker, int64_t matrix, double scale, Error *error) {
    const int64_t size = checker->solver->problem.size;
    memset(checker->probes.vx, 0, (size_t)size * sizeof(ProbeValues));
    for (int64_t i = 0; i < size; i++) {
        const void *a = row_of(checker, &checker->input, matrix * size + i, error);
        const void *v = a ? row_of(checker, &checker->vectors, matrix * size + i, error) : NULL;
        if (!v)
            return false;
        ISA_PICK(eigen_probe_row)(&checker->probes, i, a, scale, v);
    }
    return true;
}

static void record_pair(Checker *checker, int64_t matrix, int64_t pair, PairErrors errors,
                        bool in_order) {
    EigenFindings *findings = checker->findings;
    double tolerance = checker->tolerance;
    if (errors.residual > findings->residual)
        findings->residual = errors.residual;
    if (errors.orthogonality > findings->orthogonality)
        findings->orthogonality = errors.orthogonality;
    if (checker->verdict->passed &&
        !(errors.residual <= tolerance && errors.orthogonality <= tolerance && in_order))
        checker->verdict->passed =
            fail(&checker->verdict->why_not,
                 "eigenpair %lld of matrix %lld %shas residual %.3g and orthogonality %.3g, where "
                 "%.3g is allowed",
                 (long long)pair, (long long)(checker->solver->problem.first + matrix),
                 in_order ? "" : "is out of order and ", errors.residual, errors.orthogonality,
                 tolerance);
}

static bool check_matrix(Checker *checker, int64_t matrix, Error *error) {
    const int64_t size = checker->solver->problem.size;
    const bool single = checker->solver->problem.single;
    const void *values = row_of(checker, &checker->values, matrix, error);
    if (!values)
        return false;
    double smallest = real_get(values, 0, single), largest = real_get(values, size - 1, single);
    /* Subnormal numbers have fewer digits, so errors are measured against at least this. */
    double least_norm = single ? FLT_MIN : DBL_MIN;
    double scale = 1 / fmax(fmax(fabs(smallest), fabs(largest)), least_norm);
    checker->findings->smallest = fmin(checker->findings->smallest, smallest);
    checker->findings->largest = fmax(checker->findings->largest, largest);
    if (!multiply_probes(checker, matrix, scale, error))
        return false;
    for (int64_t pair = 0; pair < size; pair++) {
        const void *v = row_of(checker, &checker->vectors, matrix * size + pair, error);
        if (!v)
            return false;
        double value = real_get(values, pair, single);
        record_pair(checker, matrix, pair,
                    ISA_PICK(eigen_probe_pair)(&checker->probes, pair, scale * value, v),
                    pair == 0 || !(value < real_get(values, pair - 1, single)));
    }
    return true;
}

/* No element is near zero, where it would hide an error, and no two are alike. */
static void draw_probes(ProbeValues *x, int64_t size) {
    uint64_t sequence = random_sequence(0, 1);
    for (int64_t i = 0; i < size * PROBES; i++) {
        double draw = random_unit(sequence, (uint64_t)i) - 0.5;
        x[i / PROBES].of[i % PROBES] = draw + copysign(0.74, draw);
    }
}

bool eigen_check(const EigenSolver *solver, Task *task, EigenFindings *findings, Verdict *verdict,
                 Error *error) {
    const EigenProblem *problem = &solver->problem;
    int64_t chunk_rows = eigen_chunk_rows(problem, problem->file);
    size_t chunk_bytes = (size_t)chunk_rows * eigen_row_bytes(problem);
    AUTO_FREE char *chunks = memory_for_data(3, chunk_bytes, error);
    AUTO_FREE ProbeValues *values =
        memory_for_data(3 * (size_t)problem->size, sizeof *values, error);
    if (!chunks || !values)
        return false;
    Checker checker = {.solver = solver,
                       .chunk_rows = chunk_rows,
                       .input = {.array = INPUT, .data = chunks},
                       .values = {.array = VALUES, .data = chunks + chunk_bytes},
                       .vectors = {.array = VECTORS, .data = chunks + 2 * chunk_bytes},
                       .probes = {problem->size, problem->single, values, values + problem->size,
                                  values + 2 * problem->size},
                       .tolerance = eigen_tolerance(problem),
                       .findings = findings,
                       .verdict = verdict};
    draw_probes(values, problem->size);
    *findings = (EigenFindings){.smallest = INFINITY, .largest = -INFINITY};
    verdict->passed = true;
    for (int64_t matrix = 0; matrix < problem->count; matrix++) {
        if (!check_matrix(&checker, matrix, error))
            return false;
        if (matrix * problem->size % chunk_rows < problem->size)
            task->progress(task, 0); /* where a request to stop takes effect */
    }
    return true;
}
