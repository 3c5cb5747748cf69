#include "unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "gpu/cuda/solver.h"
#include "workloads/eigen/check.h"
#include "workloads/eigen/symmetry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef HAVE_CUDA
#include <cusolverDn.h>
#endif

static void ignore_progress(Task *task, double fraction) {
    (void)task, (void)fraction;
}

static void solve_all(EigenSolver *solver, Task *task) {
    const EigenProblem *problem = &solver->problem;
    Range rows = {0, problem->count * problem->size};
    AUTO_FREE void *input = memory_zeroed((size_t)rows.end, eigen_row_bytes(problem));
    Error error;
    bool ok = (solver->state = solver->backend->create(task, problem, &error)) &&
              eigen_input_rows(problem, rows, input, &error) &&
              solver->backend->put(solver->state, rows, input, &error);
    for (int64_t next = 0; ok && next < problem->count;)
        ok = solver->backend->solve(solver->state, &next, 3, &error);
    if (!ok)
        fail_msg("%s", error.text);
}

static bool passes(const EigenSolver *solver, Task *task) {
    Verdict verdict = {0};
    EigenFindings findings;
    Error error;
    assert_true(eigen_check(solver, task, &findings, &verdict, &error));
    return verdict.passed;
}

/* A back end that is the real one, but for one element. */
static const EigenBackend *sound;
static struct {
    int64_t size, row, column;
    bool single;
    double added;
} fault;

static void add_fault(Range rows, void *data) {
    int64_t at = (fault.row - rows.begin) * fault.size + fault.column;
    if (rows.begin <= fault.row && fault.row < rows.end)
        real_set(data, at, fault.single, real_get(data, at, fault.single) + fault.added);
}

static bool get_faulty_values(void *state, Range matrices, void *into, Error *error) {
    bool ok = sound->get_values(state, matrices, into, error);
    add_fault(matrices, into);
    return ok;
}

static bool get_faulty_vectors(void *state, EigenBlock block, void *into, Error *error) {
    bool ok = sound->get_vectors(state, block, into, error);
    add_fault(block.rows, into);
    return ok;
}

static void assert_faults_are_found(EigenSolver solver, Task *task, int trials, uint64_t *seed) {
    const EigenProblem *problem = &solver.problem;
    sound = solver.backend;
    for (int trial = 0; trial < trials; trial++) {
        EigenBackend faulty = *sound;
        bool in_values = trial % 2;
        if (in_values)
            faulty.get_values = get_faulty_values;
        else
            faulty.get_vectors = get_faulty_vectors;
        /* The generated matrices have a norm of about 1.2 sqrt(size). */
        double small = 4 * eigen_tolerance(problem) * (in_values ? sqrt((double)problem->size) : 1);
        int64_t last_row = problem->count * (in_values ? 1 : problem->size) - 1;
        fault.size = problem->size;
        fault.single = problem->single;
        fault.row = trial < 2 ? last_row : random_between(seed, 0, last_row);
        fault.column = trial < 2 ? problem->size - 1 : random_between(seed, 0, problem->size - 1);
        fault.added = (double[]){small, NAN, -small, INFINITY}[trial / 2 % 4];
        solver.backend = &faulty;
        if (passes(&solver, task))
            fail_msg("size %d: missed %g in trial %d", (int)problem->size, fault.added, trial);
    }
}

/* The last two shapes take more than one chunk. */
static void solve_and_add_faults(const EigenBackend *backend, Task task, EigenMethod method) {
    const int shapes[][3] = {{1, 5, 16},  {2, 9, 64},   {7, 8, 64}, {32, 5, 64},
                             {33, 2, 64}, {100, 60, 4}, {730, 1, 4}};
    uint64_t seed = 1;
    EigenSettings own = {.solver = method};
    Settings settings = {.own = &own};
    task.settings = &settings;
    task.warnings = json_array();
    task.progress = ignore_progress;
    for (size_t i = 0; i < 2 * LENGTH(shapes); i++) {
        const int *shape = shapes[i / 2];
        if (method == EIGEN_JACOBI && shape[0] > EIGEN_JACOBI_MOST_SIZE)
            continue;
        EigenSolver solver = {
            {.single = i % 2, .size = shape[0], .first = 3, .count = shape[1]}, backend, NULL};
        solve_all(&solver, &task);
        if (!passes(&solver, &task))
            fail_msg("size %d failed its check", shape[0]);
        assert_faults_are_found(solver, &task, shape[2], &seed);
        solver.problem.first++; /* a true decomposition, but of other matrices */
        assert_false(passes(&solver, &task));
        backend->destroy(solver.state);
    }

    json_decref(task.warnings);
}

TEST(cpu_passes_and_one_wrong_element_fails) {
    solve_and_add_faults(&eigen_cpu, (Task){.threads = 1}, EIGEN_AUTO);
}

TEST(gpu_passes_and_one_wrong_element_fails) {
    Error error;
    Gpu *gpu = gpu_open(GPU_CUDA, 0, 2, &error);
    if (!gpu)
        skip_because("no usable GPU");
    solve_and_add_faults(IF_CUDA(&eigen_cuda), (Task){.gpu = gpu}, EIGEN_SYEVD);
    solve_and_add_faults(IF_CUDA(&eigen_cuda), (Task){.gpu = gpu}, EIGEN_JACOBI);
    gpu_close(gpu);
}

static char folder[] = "/tmp/eigen_test.XXXXXX";

static NpyFile *save(const double *data, int64_t batch, int64_t size) {
    AUTO_FREE char *path = text_format("%s/a.npy", folder);
    NpyWriter writer;
    Error error;
    assert_true(npy_create(&writer, path, (NpyShape){3, {batch, size, size}}, false, &error) &&
                npy_append(&writer, data, batch * size * size, &error) &&
                npy_commit(&writer, &error));
    return npy_open(path, &error);
}

/* A back end whose state is a 2x2 answer: two values, then two vectors. */
static bool get_given_values(void *answer, Range matrices, void *into, Error *error) {
    (void)matrices, (void)error;
    return memcpy(into, answer, 2 * sizeof(double));
}

static bool get_given_vectors(void *answer, EigenBlock block, void *into, Error *error) {
    (void)block, (void)error;
    return memcpy(into, (double *)answer + 2, 4 * sizeof(double));
}

TEST(true_pairs_fail_if_repeated_unsorted_or_not_of_unit_length) {
    AUTO_NPY NpyFile *file = save((double[]){2, 0, 0, 3}, 1, 2);
    EigenBackend given = {.get_values = get_given_values, .get_vectors = get_given_vectors};
    double answers[][6] = {{2, 3, -1, 0, 0, 1}, {2, 2, 1, 0, 1, 0}, {3, 2, 0, 1, 1, 0},
                           {2, 3, 2, 0, 0, 1},  {2, 3, 0, 0, 0, 0}, {0, 0, 1, 0, 0, 1}};
    for (size_t i = 0; i < LENGTH(answers); i++) {
        EigenSolver solver = {{.size = 2, .count = 1, .file = file}, &given, answers[i]};
        assert_int_equal(passes(&solver, &(Task){.progress = ignore_progress}), i == 0);
    }
}

TEST(one_unsymmetric_element_is_named_however_the_file_is_cut) {
    uint64_t seed = 2;
    for (int trial = 0; trial < 60; trial++) {
        EigenProblem problem = {.size = random_between(&seed, 2, 30),
                                .count = random_between(&seed, 1, 5)};
        int64_t size = problem.size;
        size_t bytes = (size_t)random_between(&seed, 1, 24 * size * size);
        AUTO_FREE double *data = memory_zeroed((size_t)(problem.count * size * size), sizeof *data);
        Error error;
        assert_true(eigen_input_rows(&problem, (Range){0, problem.count * size}, data, &error));
        int64_t row = random_between(&seed, 0, problem.count * size - 1);
        int64_t at = row * size + (row + random_between(&seed, 1, size - 1)) % size;
        data[at] += 1e-14;
        AUTO_NPY NpyFile *rounded = save(data, problem.count, size);
        assert_true(eigen_file_is_symmetric(rounded, false, bytes, &error));
        data[at] += 1e-9;
        AUTO_NPY NpyFile *wrong = save(data, problem.count, size);
        assert_false(eigen_file_is_symmetric(wrong, false, bytes, &error));
        assert_non_null(strstr(error.text, npy_label_position(wrong, at).text));
    }
}

TEST(a_killed_call_names_the_watchdog_and_the_remedy) {
#ifdef HAVE_CUDA
    Error error;
    assert_true(solver_succeeded(CUSOLVER_STATUS_SUCCESS, cudaSuccess, true, &error));
    assert_false(
        solver_succeeded(CUSOLVER_STATUS_INTERNAL_ERROR, cudaErrorLaunchTimeout, true, &error));
    assert_true(strstr(error.text, "watchdog") && strstr(error.text, "device=cpu"));
    for (int watchdog = 0; watchdog < 2; watchdog++) {
        assert_false(
            solver_succeeded(CUSOLVER_STATUS_SUCCESS, cudaErrorLaunchFailure, watchdog, &error));
        assert_int_equal(strstr(error.text, "watchdog") != NULL, watchdog);
    }
#else
    skip_because("built without CUDA");
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_passes_and_one_wrong_element_fails),
        cmocka_unit_test(gpu_passes_and_one_wrong_element_fails),
        cmocka_unit_test(true_pairs_fail_if_repeated_unsorted_or_not_of_unit_length),
        cmocka_unit_test(one_unsymmetric_element_is_named_however_the_file_is_cut),
        cmocka_unit_test(a_killed_call_names_the_watchdog_and_the_remedy),
    };
    if (!mkdtemp(folder))
        return 1;
    int failures = cmocka_run_group_tests_name("eigen", tests, NULL, NULL);
    folder_remove(folder);
    return failures;
}
