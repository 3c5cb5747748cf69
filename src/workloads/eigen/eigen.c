#include "base/clock.h"
#include "base/memory.h"
#include "workloads/eigen/check.h"
#include "workloads/eigen/output.h"
#include "workloads/eigen/plan.h"
#include "workloads/mpi/team.h"
#include "workloads/openblas/openblas.h"

#include <stdlib.h>

typedef struct {
    EigenSolver solver;
    Pace pace;
    int resets;
    Verdict earlier; /* of the repeats before the last: the first that failed, if any did */
} State;

static double work(const Settings *settings) {
    return (double)eigen_settings(settings)->batch;
}

static int64_t most_ranks(const Settings *settings) {
    return eigen_settings(settings)->batch;
}

/* Puts the first `count` matrices in place, a chunk at a time. */
static bool load(const EigenSolver *solver, Task *task, int64_t count, Error *error) {
    const EigenProblem *problem = &solver->problem;
    int64_t each = eigen_chunk_rows(problem, problem->file), all = count * problem->size;
    AUTO_FREE void *chunk = memory_for_data((size_t)each, eigen_row_bytes(problem), error);
    if (!chunk)
        return false;
    for (int64_t row = 0; row < all; row += each) {
        Range rows = range_start((Range){row, all}, each);
        if (!eigen_input_rows(problem, rows, chunk, error) ||
            !solver->backend->put(solver->state, rows, chunk, error))
            return false;
        task->progress(task, 0);
    }
    return true;
}

/* Every repeat is checked in full, since its answer is about to be overwritten. A checksum would
 * not do: the signs of the vectors need not be the same each time. */
static bool reset(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    state->resets++;
    if (!task->trial && state->earlier.passed) {
        EigenFindings found;
        if (!eigen_check(&state->solver, task, &found, &state->earlier, error))
            return false;
        if (!state->earlier.passed)
            error_prefix(&state->earlier.why_not, "repeat %d, counting warm-ups", state->resets);
    }
    return load(&state->solver, task, state->solver.problem.count, error);
}

static bool prepare(State *state, Task *task, Error *error) {
    EigenSolver *solver = &state->solver;
    int64_t overwritten;
    return (solver->state = solver->backend->create(task, &solver->problem, error)) &&
           load(solver, task, solver->problem.count, error) &&
           solver->backend->warm_up(solver->state, &state->pace, &overwritten, error) &&
           load(solver, task, overwritten, error);
}

static bool open_input(EigenProblem *problem, const Settings *settings, Error *error) {
    const char *path = eigen_settings(settings)->input;
    if (!path)
        return true;
    const NpyFile *file = problem->file = npy_open(path, error);
    return file && ((file->rows == problem->size && file->columns == problem->size &&
                     file->batch == eigen_settings(settings)->batch) ||
                    task_input_changed(path, error));
}

static void destroy(void *opaque) {
    State *state = opaque;
    if (state->solver.state)
        state->solver.backend->destroy(state->solver.state);
    npy_close(state->solver.problem.file);
    free(state);
}

static void *create(Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    const EigenSettings *own = eigen_settings(task->settings);
    Range mine = task_slice(task, task->rank, own->batch);
    state->solver.backend = task->gpu ? IF_CUDA(&eigen_cuda) : &eigen_cpu;
    state->solver.problem = (EigenProblem){
        .single = own->precision == PRECISION_SINGLE,
        .size = own->size,
        .first = mine.begin,
        .count = range_length(mine),
        .seed = (uint64_t)own->seed,
    };
    state->earlier.passed = true;
    task->idle = mine.begin == mine.end;
    if (open_input(&state->solver.problem, task->settings, error) &&
        (task->idle || prepare(state, task, error)))
        return state;
    destroy(state);
    return NULL;
}

static bool run(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    const EigenSolver *solver = &state->solver;
    for (int64_t next = 0, count = solver->problem.count; next < count;) {
        int64_t first = next;
        double start = clock_now();
        if (!solver->backend->solve(solver->state, &next, pace_next(&state->pace, count - next),
                                    error))
            return false;
        pace_learn(&state->pace, next - first, clock_now() - start);
        task->progress(task, (double)next / (double)count);
    }
    return true;
}

static void record_methods(const EigenSolver *solver, Task *task, json_t *extra) {
    const char *method = solver->state ? solver->backend->method(solver->state) : NULL;
    AUTO_FREE char *methods = team_list_texts(task, method);
    json_set_text(extra, "method", methods);
    openblas_record(task, extra);
}

static bool check(void *opaque, Task *task, Verdict *verdict, Error *error) {
    const State *state = opaque;
    const EigenSolver *solver = &state->solver;
    EigenFindings found;
    if (!eigen_check(solver, task, &found, verdict, error))
        return false;
    if (!state->earlier.passed)
        verdict->passed = fail(&verdict->why_not, "%s", state->earlier.why_not.text);
    Range mine = {solver->problem.first, solver->problem.first + solver->problem.count};
    if (!team_ranges_cover(task, mine, eigen_settings(task->settings)->batch))
        verdict->passed =
            fail(&verdict->why_not, "the ranks' matrices do not make up the whole batch");
    enum { MINUS_SMALLEST, LARGEST, RESIDUAL, ORTHOGONALITY, FAILED };
    double most[] = {-found.smallest, found.largest, found.residual, found.orthogonality,
                     !verdict->passed};
    team_max(task, most, LENGTH(most));
    json_set_real(verdict->answer, "smallest", -most[MINUS_SMALLEST]);
    json_set_real(verdict->answer, "largest", most[LARGEST]);
    json_set_real(verdict->answer, "residual", most[RESIDUAL]);
    json_set_real(verdict->answer, "orthogonality", most[ORTHOGONALITY]);
    record_methods(solver, task, verdict->extra);
    /* A wrong answer must not replace a file. */
    return most[FAILED] > 0 || eigen_write_outputs(solver, task, error);
}

static bool runs_on(const Settings *settings, const GpuInfo *gpu, Error *why_not) {
    (void)settings;
    return gpu->api == GPU_CUDA ||
           fail(why_not, "eigen needs CUDA's solvers, and the %s is driven through %s", gpu->name,
                gpu_driver(gpu->api)->title);
}

const Workload eigen_workload = {
    .name = "eigen",
    .summary = "all eigenvalues and eigenvectors of symmetric matrices",
    .keys = eigen_keys,
    .settings_size = sizeof(EigenSettings),
    .size_key = NAME_OF(EigenSettings, size),
    .tiny_job = "size=40 batch=2",
    .rate_unit = "matrices/s",
    .growth = {NAME_OF(EigenSettings, batch), 1},
    .resolve = eigen_resolve,
    .most_ranks = most_ranks,
    .runs_on = runs_on,
    .memory = eigen_memory,
    .work = work,
    .create = create,
    .reset = reset,
    .run = run,
    .check = check,
    .destroy = destroy,
};
