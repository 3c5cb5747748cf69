/* Solves a dense A x = b: HPL's problem, with its count of operations and its test. */
#include "base/memory.h"
#include "base/text.h"
#include "workloads/linpack/check.h"
#include "workloads/linpack/plan.h"
#include "workloads/mpi/team.h"
#include "workloads/openblas/openblas.h"

#include <math.h>
#include <stdlib.h>

/* With a larger error, not even two digits of a known solution came back. */
#define SINGULAR_ERROR 0.01

typedef struct {
    Problem problem;
    LinpackSolver solver;
    double *x;
    int refinements;
    double worst_residual; /* of all repeats */
} State;

static double work(const Settings *settings) {
    return linpack_operations((double)linpack_settings(settings)->size);
}

static bool runs_on(const Settings *settings, const GpuInfo *gpu, Error *why_not) {
    return gpu_has_fp64(gpu, "linpack", why_not) &&
           fp64_runs_on(linpack_fp64(settings), gpu, why_not);
}

static bool is_ok(const State *state, Error *error) {
    return processor_is_ok(&state->solver.factors.processor, error);
}

static void destroy(void *opaque) {
    State *state = opaque;
    if (state->solver.problem)
        linpack_solver_destroy(&state->solver);
    problem_close(&state->problem);
    free(state->x);
    free(state);
}

static void *create(Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    if (problem_open(&state->problem, task->settings, error)) {
        state->x = memory_zeroed((size_t)state->problem.size, sizeof(double));
        linpack_solver_create(&state->solver, task, &state->problem);
        linpack_solver_warm_up(&state->solver, task);
        linpack_solver_load(&state->solver, task);
        if (is_ok(state, error))
            return state;
    }
    destroy(state);
    return NULL;
}

static bool has_zero_pivot(const State *state) {
    return state->solver.factors.zero_pivot != NONE;
}

static bool run(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    linpack_solver_factor(&state->solver, task);
    if (is_ok(state, error) && !has_zero_pivot(state))
        state->refinements = linpack_solver_solve(&state->solver, task, state->problem.b, state->x);
    return is_ok(state, error);
}

static bool note_residual(State *state, Task *task, Error *error) {
    double residual = INFINITY;
    if (!has_zero_pivot(state) &&
        !linpack_residual(&state->problem, task, state->x, &residual, error))
        return false;
    state->worst_residual = fmax(state->worst_residual, residual);
    return true;
}

static bool reset(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    if (!note_residual(state, task, error))
        return false;
    for (int i = 0; i < state->problem.size; i++)
        state->x[i] = NAN;
    linpack_solver_load(&state->solver, task);
    return is_ok(state, error);
}

static bool is_singular(const State *state, const char *sign, Verdict *verdict) {
    return fail(&verdict->why_not,
                state->solver.is_mixed
                    ? "the matrix is singular, or too nearly so for mixed precision: %s; try "
                      "precision=double"
                    : "the matrix is singular, or too nearly so for double precision: %s",
                sign);
}

static bool judge_residual(const State *state, Verdict *verdict) {
    if (has_zero_pivot(state)) {
        AUTO_FREE char *sign = text_format(
            "its column %d, counting from 0, is zero or a combination of those before it",
            state->solver.factors.zero_pivot);
        return is_singular(state, sign, verdict);
    }
    if (state->worst_residual < PASSING_RESIDUAL)
        return true;
    if (state->problem.file && isinf(state->worst_residual))
        return fail(
            &verdict->why_not,
            "the solution or its test overflowed; bring the numbers in a and b nearer to 1%s",
            state->solver.is_mixed ? ", or try precision=double" : "");
    if (state->solver.is_mixed)
        return fail(
            &verdict->why_not,
            "mixed precision could not reach double precision's accuracy: after %d refinement%s "
            "the scaled residual is %.3g, and must be under %d; use precision=double",
            state->refinements, text_plural(state->refinements), state->worst_residual,
            PASSING_RESIDUAL);
    return fail(&verdict->why_not, "the scaled residual is %.3g, and must be under %d",
                state->worst_residual, PASSING_RESIDUAL);
}

static bool judge_matrix(State *state, Task *task, Verdict *verdict, Error *error) {
    double estimate;
    if (!linpack_estimate_error(&state->solver, task, &estimate, error))
        return false;
    json_set_real(verdict->answer, "error_estimate", estimate);
    if (estimate > SINGULAR_ERROR)
        verdict->passed =
            is_singular(state, "a known solution did not come back to even two digits", verdict);
    return true;
}

static bool write_solution(const State *state, const char *path, Error *error) {
    const int size = state->problem.size;
    NpyWriter writer;
    if (!npy_create(&writer, path, (NpyShape){state->problem.b_axes, {size, 1}}, false, error))
        return false;
    const bool ok = npy_append(&writer, state->x, size, error) && npy_commit(&writer, error);
    npy_discard(&writer);
    return ok;
}

static bool check(void *opaque, Task *task, Verdict *verdict, Error *error) {
    State *state = opaque;
    const Layout *layout = &state->solver.factors.layout;
    const char *output = linpack_settings(task->settings)->output;
    const ProductWork done = processor_take_work(&state->solver.factors.processor);
    if (!is_ok(state, error) || !note_residual(state, task, error))
        return false;
    json_set_real(verdict->answer, "residual", state->worst_residual);
    json_object_set_new(verdict->extra, "grid",
                        json_sprintf("%dx%d", layout->rows.ranks, layout->columns.ranks));
    json_set_count(verdict->extra, "block", layout->block);
    if (state->solver.is_mixed)
        json_set_count(verdict->extra, "refinements", state->refinements);
    else
        fp64_record(task, done.emulated, done.native, verdict->extra);
    openblas_record(task, verdict->extra);
    verdict->passed = judge_residual(state, verdict);
    if (verdict->passed && state->problem.file && !judge_matrix(state, task, verdict, error))
        return false;
    /* A wrong answer must not replace a file. */
    return !verdict->passed || !output || task->rank > 0 || write_solution(state, output, error);
}

const Workload linpack_workload = {
    .name = "linpack",
    .summary = "a dense system of equations, solved by LU as in the HPL benchmark",
    .keys = linpack_keys,
    .settings_size = sizeof(LinpackSettings),
    .size_key = NAME_OF(LinpackSettings, size),
    .rate_unit = "flop/s",
    .growth = {NAME_OF(LinpackSettings, size), 3},
    .traffic_power = 2,
    .is_indivisible = true,
    .fills_memory = true,
    .resolve = linpack_resolve,
    .accepts_ranks = linpack_accepts_ranks,
    .runs_on = runs_on,
    .memory = linpack_memory,
    .work = work,
    .rough_seconds = layout_rough_seconds,
    .create = create,
    .reset = reset,
    .run = run,
    .check = check,
    .destroy = destroy,
};
