#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "gpu/cuda/solver.h"
#include "workloads/eigen/backend.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MOST_PER_CALL = 16384, MOST_SYEVD_CALLS = 1024 };

/* The cuSOLVER handle and the workspace of one stream. */
typedef struct {
    Solver *solver;
    GpuArray workspace;
} SolverStream;

typedef struct {
    const EigenProblem *problem;
    const Gpu *gpu;
    GpuArray matrices, values;
    GpuArray info;   /* for each matrix of a piece */
    int64_t at_most; /* matrices in a piece */
    SolverMethod method;
    bool choose;         /* whether to time both methods and keep the faster */
    int jacobi_per_call; /* at most */
    size_t workspace_bytes;
    int stream_count;
    SolverStream streams[GPU_MOST_STREAMS];
} State;

static GpuPointer row_at(const State *state, GpuArray array, int64_t row) {
    return gpu_advance(array.device, (size_t)row * eigen_row_bytes(state->problem));
}

static SolverCall call_for(const State *state, SolverMethod method, int64_t first, int64_t count) {
    return (SolverCall){
        .method = method,
        .single = state->problem->single,
        .size = (int)state->problem->size,
        .count = (int)count,
        .matrices = cuda_address(row_at(state, state->matrices, first * state->problem->size)),
        .values = cuda_address(row_at(state, state->values, first)),
        .info = cuda_address(state->info.device)};
}

static bool reserve_workspace(State *state, SolverCall call, Error *error) {
    size_t bytes;
    if (!solver_workspace(state->streams[0].solver, call, &bytes, error))
        return false;
    state->workspace_bytes = bytes > state->workspace_bytes ? bytes : state->workspace_bytes;
    return true;
}

static bool prepare_jacobi(State *state, Error *error) {
    int64_t share = (state->problem->count + state->stream_count - 1) / state->stream_count;
    SolverCall call = call_for(state, SOLVER_JACOBI, 0, 1);
    size_t bytes;
    if (!solver_workspace(state->streams[0].solver, call, &bytes, error))
        return fail_within(error, "solver=jacobi");
    /* The workspace for one matrix includes the fixed overhead, so this underestimates what fits.
     */
    int64_t fit = (int64_t)fmax(1, EIGEN_JACOBI_BYTES / fmax(1, (double)bytes));
    call.count = state->jacobi_per_call = (int)MIN(MIN(fit, share), MOST_PER_CALL);
    return reserve_workspace(state, call, error);
}

/* The warm-up call. Its size grows with the GPU's, since a full solve would double the time of a
 * job on a small one. */
static SolverCall first_call(const State *state) {
    SolverCall call = call_for(state, SOLVER_SYEVD, 0, 1);
    call.size = (int)MIN(call.size, MIN(128 * state->gpu->info.multiprocessors, 4096));
    return call;
}

static bool prepare_calls(State *state, EigenMethod wanted, Error *error) {
    const EigenProblem *problem = state->problem;
    if (wanted == EIGEN_JACOBI) {
        state->method = SOLVER_JACOBI;
        return prepare_jacobi(state, error);
    }
    state->choose = wanted == EIGEN_AUTO && problem->count > 1 &&
                    problem->size <= EIGEN_JACOBI_MOST_SIZE && prepare_jacobi(state, error);
    return reserve_workspace(state, call_for(state, SOLVER_SYEVD, 0, 1), error) &&
           reserve_workspace(state, first_call(state), error);
}

static void destroy(void *opaque) {
    State *state = opaque;
    for (int i = 0; i < state->stream_count; i++) {
        solver_close(state->streams[i].solver);
        gpu_array_destroy(state->gpu, &state->streams[i].workspace);
    }
    gpu_array_destroy(state->gpu, &state->matrices);
    gpu_array_destroy(state->gpu, &state->values);
    gpu_array_destroy(state->gpu, &state->info);
    free(state);
}

static bool allocate(const State *state, GpuArray *array, size_t bytes, Error *error) {
    return gpu_array_create(state->gpu, array, bytes, GPU_ON_DEVICE, error);
}

static void *create(Task *task, const EigenProblem *problem, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    state->problem = problem;
    state->gpu = task->gpu;
    state->stream_count = (int)MIN(task->gpu->stream_count, problem->count);
    state->at_most = MIN(problem->count, 1 << 20);
    size_t value_bytes = (size_t)problem->count * eigen_row_bytes(problem);
    bool ok = true;
    for (int i = 0; ok && i < state->stream_count; i++)
        ok = (state->streams[i].solver = solver_open(task->gpu, task->gpu->streams[i], error));
    ok = ok && allocate(state, &state->matrices, value_bytes * (size_t)problem->size, error) &&
         allocate(state, &state->values, value_bytes, error) &&
         allocate(state, &state->info, (size_t)state->at_most * sizeof(int), error) &&
         prepare_calls(state, eigen_settings(task->settings)->solver, error);
    /* syevd reads parts of its workspace before it has written them. */
    for (int i = 0; ok && i < state->stream_count; i++)
        ok = allocate(state, &state->streams[i].workspace, state->workspace_bytes, error) &&
             gpu_array_fill(task->gpu, &state->streams[i].workspace, 0, state->workspace_bytes,
                            task->gpu->streams[i], error);
    if (ok)
        return state;
    destroy(state);
    return NULL;
}

static bool read_rows(const State *state, void *to, GpuPointer from, Range rows, Error *error) {
    size_t bytes = (size_t)range_length(rows) * eigen_row_bytes(state->problem);
    return gpu_read(state->gpu, to, from, bytes, state->gpu->streams[0], error);
}

static bool put(void *opaque, Range rows, const void *from, Error *error) {
    State *state = opaque;
    Range matrices = eigen_matrices_of(state->problem, rows);
    return state->gpu->calls->fill(row_at(state, state->values, matrices.begin), 0xff,
                                   (size_t)range_length(matrices) * eigen_row_bytes(state->problem),
                                   state->gpu->streams[0], error) &&
           gpu_write(state->gpu, row_at(state, state->matrices, rows.begin), from,
                     (size_t)range_length(rows) * eigen_row_bytes(state->problem),
                     state->gpu->streams[0], error);
}

static bool queue(const State *state, int64_t call_index, SolverCall call, Error *error) {
    const SolverStream *stream = &state->streams[call_index % state->stream_count];
    return solver_queue(stream->solver, call, cuda_address(stream->workspace.device),
                        state->workspace_bytes, error);
}

static bool wait_for_streams(const State *state, Error *error) {
    for (int i = 0; i < state->stream_count; i++)
        if (!solver_wait(state->streams[i].solver, error))
            return false;
    return true;
}

static bool converged(const State *state, Range matrices, Error *error) {
    int info[MOST_SYEVD_CALLS];
    if (!gpu_read(state->gpu, info, state->info.device,
                  (size_t)range_length(matrices) * sizeof *info, state->gpu->streams[0], error))
        return false;
    for (int64_t matrix = matrices.begin; matrix < matrices.end; matrix++)
        if (info[matrix - matrices.begin] != 0)
            return eigen_did_not_converge(state->problem, matrix, error);
    return true;
}

/* Jacobi's `info` is ignored: it reports any miss of machine precision as a failure to converge.
 * The check decides whether the answer is good enough. */
static bool solve(void *opaque, int64_t *next, int64_t amount, Error *error) {
    State *state = opaque;
    bool jacobi = state->method == SOLVER_JACOBI;
    int64_t share = (amount + state->stream_count - 1) / state->stream_count;
    int64_t most = jacobi ? state->at_most : MOST_SYEVD_CALLS;
    Range piece = {*next,
                   MIN(*next + MIN(share * state->stream_count, most), state->problem->count)};
    int64_t each = jacobi ? MIN(share, state->jacobi_per_call) : 1;
    for (int64_t first = piece.begin, call_index = 0; first < piece.end;
         first += each, call_index++) {
        SolverCall call = call_for(state, state->method, first, MIN(each, piece.end - first));
        call.info += first - piece.begin;
        if (!queue(state, call_index, call, error))
            return false;
    }
    *next = piece.end;
    return wait_for_streams(state, error) && (jacobi || converged(state, piece, error));
}

/* Measures the method's speed on ever more of the first matrices, until a piece is long enough. */
static bool try_method(State *state, Pace *pace, double *seconds_each, int64_t *overwritten,
                       Error *error) {
    *pace = (Pace){.piece = 1};
    for (int round = 0;; round++) {
        int64_t done = 0, amount = pace_next(pace, state->problem->count);
        double start = clock_now();
        if (!solve(state, &done, amount, error))
            return false;
        double seconds = clock_now() - start;
        *seconds_each = seconds / (double)done;
        *overwritten = done > *overwritten ? done : *overwritten;
        if (round == 0)
            continue; /* the first round's time is mostly spent loading kernels */
        pace_learn(pace, done, seconds);
        if (pace_next(pace, state->problem->count) < 2 * done || done < amount)
            return true;
    }
}

/* Which method is faster depends on size, count, precision and GPU, so both are tried. */
static bool choose_method(State *state, Pace *pace, int64_t *overwritten, Error *error) {
    Pace paces[2];
    double seconds[2];
    for (SolverMethod method = SOLVER_SYEVD; method <= SOLVER_JACOBI; method++) {
        state->method = method;
        if (!try_method(state, &paces[method], &seconds[method], overwritten, error))
            return false;
    }
    state->method = seconds[SOLVER_JACOBI] < seconds[SOLVER_SYEVD] ? SOLVER_JACOBI : SOLVER_SYEVD;
    *pace = paces[state->method];
    return true;
}

static bool warm_up(void *opaque, Pace *pace, int64_t *overwritten, Error *error) {
    State *state = opaque;
    double seconds;
    pace->piece = *overwritten = state->stream_count;
    if (state->choose)
        return choose_method(state, pace, overwritten, error);
    if (state->method == SOLVER_JACOBI)
        return try_method(state, pace, &seconds, overwritten, error);
    for (int i = 0; i < state->stream_count; i++)
        if (!queue(state, i, first_call(state), error) || !wait_for_streams(state, error))
            return false;
    return true;
}

static bool get_values(void *opaque, Range matrices, void *into, Error *error) {
    State *state = opaque;
    return read_rows(state, into, row_at(state, state->values, matrices.begin), matrices, error);
}

static bool get_vectors(void *opaque, EigenBlock block, void *into, Error *error) {
    State *state = opaque;
    const EigenProblem *problem = state->problem;
    int64_t width = block.columns.end - block.columns.begin;
    GpuPointer from = gpu_advance(row_at(state, state->matrices, block.rows.begin),
                                  (size_t)block.columns.begin * real_size(problem->single));
    if (width == problem->size)
        return read_rows(state, into, from, block.rows, error);
    return cuda_download_pieces(
               into, from, eigen_row_bytes(problem), (size_t)width * real_size(problem->single),
               (size_t)(block.rows.end - block.rows.begin), state->gpu->streams[0], error) &&
           state->gpu->calls->wait_for_stream(state->gpu->streams[0], error);
}

static const char *method(const void *opaque) {
    const State *state = opaque;
    return state->method == SOLVER_JACOBI ? "cuSOLVER syevjBatched" : "cuSOLVER syevd";
}

const EigenBackend eigen_cuda = {
    .create = create,
    .put = put,
    .warm_up = warm_up,
    .solve = solve,
    .get_values = get_values,
    .get_vectors = get_vectors,
    .method = method,
    .destroy = destroy,
};
