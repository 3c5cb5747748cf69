#include "base/clock.h"
#include "base/memory.h"
#include "workloads/matmul/check.h"
#include "workloads/matmul/plan.h"
#include "workloads/matmul/worker.h"
#include "workloads/mpi/team.h"
#include "workloads/openblas/openblas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Problem problem;
    Worker worker;
    Checker *checker;
    double stages[STAGES + 1]; /* seconds in the last streamed pass: each stage, then the total */
    double *checksums;         /* of each pass, warm-ups included; NaN until it has been made */
    int passes, passes_made;
} State;

static double work(const Settings *settings) {
    Product shape = problem_from_settings(settings).shape;
    return 2.0 * (double)shape.count * shape.rows * shape.inner * shape.columns;
}

static void destroy(void *opaque) {
    State *state = opaque;
    checker_destroy(state->checker);
    worker_close(&state->worker);
    problem_close_files(&state->problem);
    free(state->checksums);
    free(state);
}

static void *create(Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    Problem *problem = &state->problem;
    *problem = problem_from_settings(task->settings);
    int grain = problem_grain(problem, task->ranks);
    Range mine = task_slice(task, task->rank, problem->shape.count * problem->shape.rows / grain);
    Range rows = {mine.begin * grain, mine.end * grain};
    state->passes = (int)(task->settings->warmup + task->settings->repeat);
    state->checksums = memory_zeroed((size_t)state->passes, sizeof *state->checksums);
    for (int pass = 0; pass < state->passes; pass++)
        state->checksums[pass] = NAN;
    task->idle = rows.begin == rows.end;
    if (problem_open_files(problem, task->settings, error) &&
        (state->checker = checker_create(problem, error)) &&
        (task->idle || worker_open(&state->worker, problem, task, rows, error)))
        return state;
    destroy(state);
    return NULL;
}

static bool note_checksum(State *state, Error *error) {
    return state->passes_made == 0 ||
           worker_checksum(&state->worker, &state->checksums[state->passes_made - 1], error);
}

/* Records the last pass's checksum, and poisons its results. This is not timed. It is part of `run`
 * rather than a `reset`, because short repeats have an energy figure only if they have no pauses.
 */
static bool prepare_pass(State *state, Task *task, Error *error) {
    double start = clock_now(), mpi = task->seconds.mpi;
    if (state->passes_made == state->passes)
        return fail(error, "matmul was run more often than warmup and repeat say");
    if (!task->idle && !(note_checksum(state, error) && worker_poison(&state->worker, error)))
        return false;
    state->passes_made++;
    team_barrier(task); /* so that no rank is timed while another still does the above */
    task->seconds.mpi = mpi;
    task->seconds.uncounted += clock_now() - start;
    return true;
}

static bool run(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    if (!task->trial && !prepare_pass(state, task, error))
        return false;
    double start = clock_now(), *stages = state->stages;
    if (!task->idle && !worker_run(&state->worker, error))
        return false;
    memcpy(stages, state->worker.seconds, sizeof state->worker.seconds);
    stages[STAGES] = clock_now() - start;
    /* Copies overlap the kernels, but transfer and compute must add up to the rank's time. */
    task->seconds.transfer += fmin(stages[STAGE_UPLOAD] + stages[STAGE_DOWNLOAD],
                                   fmax(0, stages[STAGES] - stages[STAGE_COMPUTE]));
    return true;
}

static bool check_my_rows(State *state, Error *error) {
    const Product *shape = &state->problem.shape;
    int64_t height = MATMUL_STRIP / shape->columns + 1;
    /* With strips of whole matrices, the checker reads each B only once. */
    height -= height > shape->rows ? height % shape->rows : 0;
    AUTO_FREE void *c =
        memory_for_data((size_t)height, shape->columns * real_size(shape->single), error);
    if (!c)
        return false;
    for (Range left = state->worker.rows; left.begin < left.end; left.begin += height)
        if (!worker_get(&state->worker, range_start(left, height), c, error) ||
            !checker_take(state->checker, range_start(left, height), c, error))
            return false;
    return true;
}

static bool passes_agree(const State *state, double checked, Error *why_not) {
    double tolerance = checker_checksum_tolerance(state->checker);
    for (int pass = 0; pass < state->passes; pass++)
        if (!(fabs(state->checksums[pass] - checked) <= tolerance))
            return fail(why_not, "repeat %d of %d, counting warm-ups, %s", pass + 1, state->passes,
                        isnan(state->checksums[pass])
                            ? "left results unwritten, or made them NaN"
                            : "has another checksum than the results that were checked");
    return true;
}

/* Checks one pass in full, and the others by their checksums. The one is the last repeat or, as
 * streamed results are not kept, a further pass. */
static bool check_passes(State *state, Verdict *verdict, Error *error) {
    Worker *worker = &state->worker;
    double checked;
    if (!note_checksum(state, error) ||
        (state->problem.streamed && !worker_poison(worker, error)) ||
        !check_my_rows(state, error) || !worker_checksum(worker, &checked, error))
        return false;
    const MatmulFindings *findings = checker_findings(state->checker);
    verdict->why_not = findings->why_not;
    verdict->passed = findings->passed && passes_agree(state, checked, &verdict->why_not);
    return true;
}

/* Streamed results are computed anew for the file, so they are checked anew. */
static bool fetch_for_file(void *opaque, Range mine, void *into, Error *error) {
    State *state = opaque;
    const MatmulFindings *findings = checker_findings(state->checker);
    Range rows = {state->worker.rows.begin + mine.begin, state->worker.rows.begin + mine.end};
    return worker_get(&state->worker, rows, into, error) &&
           (!state->problem.streamed || checker_take(state->checker, rows, into, error)) &&
           (findings->passed ||
            fail(error, "while writing the output: %s", findings->why_not.text));
}

static bool write_output(State *state, Task *task, Error *error) {
    const Product *shape = &state->problem.shape;
    NpyFile *const *files = state->problem.files;
    bool stacked = !files[OPERAND_A] || files[OPERAND_A]->stacked || files[OPERAND_B]->stacked;
    NpyShape layout = stacked ? (NpyShape){3, {shape->count, shape->rows, shape->columns}}
                              : (NpyShape){2, {shape->rows, shape->columns}};
    NpyPart part = {range_length(state->worker.rows), shape->columns, fetch_for_file, state};
    return npy_write_parts(task, matmul_settings(task->settings)->output, layout, shape->single,
                           part, error);
}

/* Each is the longest of any rank. A stage that no rank has is null. */
static void record_stages(State *state, Task *task, json_t *extra) {
    static const char *const names[] = {"produce", "upload", "compute", "download", "whole"};
    team_max(task, state->stages, LENGTH(names));
    json_t *stages = json_object();
    for (size_t i = 0; i < LENGTH(names); i++)
        json_set_real(stages, names[i], state->stages[i] > 0 ? state->stages[i] : NAN);
    json_object_set_new(extra, "stages", stages);
}

static bool check(void *opaque, Task *task, Verdict *verdict, Error *error) {
    State *state = opaque;
    verdict->passed = true;
    double emulated = 0, rows = (double)range_length(state->worker.rows);
    if (!task->idle && !(worker_take_emulated_share(&state->worker, &emulated, error) &&
                         check_passes(state, verdict, error)))
        return false;
    const MatmulFindings *findings = checker_findings(state->checker);
    const Product *shape = &state->problem.shape;
    verdict->bytes = (double)shape->count * product_data_bytes(shape, shape->rows, 1);
    double checksum = (double)findings->checksum;
    team_sum(task, &checksum, 1);
    if (!team_ranges_cover(task, state->worker.rows, shape->count * shape->rows))
        verdict->passed = fail(&verdict->why_not, "the ranks' rows do not make up the whole batch");
    enum { MAX_ERROR, FAILED };
    double most[] = {findings->max_error, !verdict->passed};
    team_max(task, most, LENGTH(most));
    json_set_real(verdict->answer, "checksum", checksum);
    json_set_real(verdict->answer, "max_error", most[MAX_ERROR]);
    openblas_record(task, verdict->extra);
    if (!shape->single)
        fp64_record(task, emulated * rows, (1 - emulated) * rows, verdict->extra);
    if (state->problem.streamed)
        record_stages(state, task, verdict->extra);
    /* A wrong answer must not replace a file. */
    return most[FAILED] > 0 || !matmul_settings(task->settings)->output ||
           write_output(state, task, error);
}

const Workload matmul_workload = {
    .name = "matmul",
    .summary = "matrix products, from millions of small ones to one large one",
    .keys = matmul_keys,
    .settings_size = sizeof(MatmulSettings),
    .derived = matmul_derived,
    .size_key = NAME_OF(MatmulSettings, batch),
    .other_size_key = NAME_OF(MatmulSettings, size),
    .tiny_job = "batch=1000",
    .rate_unit = "flop/s",
    .growth = {NAME_OF(MatmulSettings, batch), 1},
    .by_memory = {NAME_OF(MatmulSettings, data), "resident", "streamed"},
    .resolve = matmul_resolve,
    .runs_on = matmul_runs_on,
    .memory = matmul_memory,
    .work = work,
    .create = create,
    .run = run,
    .check = check,
    .destroy = destroy,
};
