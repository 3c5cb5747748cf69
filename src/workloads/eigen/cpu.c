#include "base/memory.h"
#include "workloads/eigen/backend.h"
#include "workloads/openblas/openblas.h"

#include <stdlib.h>
#include <string.h>

/* Below this size, OpenBLAS has no use for threads within one matrix. */
enum { THREADED_SIZE = 128 };

typedef struct {
    const EigenProblem *problem;
    int workers;
    void *matrices, *values;
    char *workspaces;
    size_t workspace_bytes;
} State;

int eigen_cpu_workers(const EigenProblem *problem, int threads) {
    if (problem->count >= threads)
        return threads;
    return problem->size < THREADED_SIZE ? (int)problem->count : 1;
}

static void destroy(void *opaque) {
    State *state = opaque;
    free(state->matrices);
    free(state->values);
    free(state->workspaces);
    free(state);
}

static void *create(Task *task, const EigenProblem *problem, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    state->problem = problem;
    state->workers = eigen_cpu_workers(problem, task->threads);
    state->workspace_bytes = openblas_syevd_bytes(problem->single, (int)problem->size);
    size_t count = (size_t)problem->count, workers = (size_t)state->workers;
    size_t row_bytes = eigen_row_bytes(problem);
    if (openblas_open(task, state->workers > 1 ? 1 : task->threads, error) &&
        (state->matrices = memory_for_data(count * (size_t)problem->size, row_bytes, error)) &&
        (state->values = memory_for_data(count, row_bytes, error)) &&
        (state->workspaces = memory_for_data(workers, state->workspace_bytes, error))) {
        /* Keeps page faults out of the timing. */
        memset(state->workspaces, 0, workers * state->workspace_bytes);
        return state;
    }
    destroy(state);
    return NULL;
}

static void *row_at(const State *state, void *array, int64_t row) {
    return real_at(array, row * state->problem->size, state->problem->single);
}

static bool put(void *opaque, Range rows, const void *from, Error *error) {
    (void)error;
    State *state = opaque;
    size_t row_bytes = eigen_row_bytes(state->problem);
    Range matrices = eigen_matrices_of(state->problem, rows);
    memset(row_at(state, state->values, matrices.begin), 0xff,
           (size_t)range_length(matrices) * row_bytes);
    memcpy(row_at(state, state->matrices, rows.begin), from,
           (size_t)range_length(rows) * row_bytes);
    return true;
}

/* The warm-up passes a smaller `size`, and so solves the start of the storage as a smaller matrix.
 */
static bool solve_one(State *state, int64_t matrix, int64_t size, int worker) {
    return openblas_syevd(state->problem->single, (int)size,
                          row_at(state, state->matrices, matrix * state->problem->size),
                          row_at(state, state->values, matrix),
                          state->workspaces + (size_t)worker * state->workspace_bytes);
}

static bool solve_range(State *state, Range matrices, int64_t size, Error *error) {
    int64_t failed = -1;
    /* With one worker the region is inactive, so that an OpenBLAS built for OpenMP still threads.
     */
#pragma omp parallel for schedule(static) reduction(max : failed) if (state->workers > 1)
    for (int worker = 0; worker < state->workers; worker++) {
        Range part = range_part(matrices, worker, state->workers);
        for (int64_t matrix = part.begin; matrix < part.end; matrix++)
            failed = solve_one(state, matrix, size, worker) ? failed : matrix;
    }
    return failed < 0 || eigen_did_not_converge(state->problem, failed, error);
}

static bool warm_up(void *opaque, Pace *pace, int64_t *overwritten, Error *error) {
    State *state = opaque;
    int64_t size = state->problem->size < THREADED_SIZE ? state->problem->size : THREADED_SIZE;
    pace->piece = *overwritten = state->workers;
    return solve_range(state, (Range){0, state->workers}, size, error);
}

static bool solve(void *opaque, int64_t *next, int64_t amount, Error *error) {
    State *state = opaque;
    int64_t end = *next + (amount + state->workers - 1) / state->workers * state->workers;
    Range matrices = {*next, end < state->problem->count ? end : state->problem->count};
    *next = matrices.end;
    return solve_range(state, matrices, state->problem->size, error);
}

static bool get_values(void *opaque, Range matrices, void *into, Error *error) {
    (void)error;
    State *state = opaque;
    memcpy(into, row_at(state, state->values, matrices.begin),
           (size_t)range_length(matrices) * eigen_row_bytes(state->problem));
    return true;
}

static bool get_vectors(void *opaque, EigenBlock block, void *into, Error *error) {
    (void)error;
    State *state = opaque;
    bool single = state->problem->single;
    int64_t width = range_length(block.columns);
    for (int64_t row = block.rows.begin; row < block.rows.end; row++)
        memcpy(real_at(into, (row - block.rows.begin) * width, single),
               real_at(row_at(state, state->matrices, row), block.columns.begin, single),
               (size_t)width * real_size(single));
    return true;
}

static const char *method(const void *state) {
    (void)state;
    return "LAPACK syevd";
}

const EigenBackend eigen_cpu = {
    .create = create,
    .put = put,
    .warm_up = warm_up,
    .solve = solve,
    .get_values = get_values,
    .get_vectors = get_vectors,
    .method = method,
    .destroy = destroy,
};
