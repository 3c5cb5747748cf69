#include "base/clock.h"
#include "base/memory.h"
#include "base/pace.h"
#include "workloads/mpi/team.h"
#include "workloads/pi/backend.h"
#include "workloads/pi/check.h"
#include "workloads/workload.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    int64_t terms;
    PiMethod method;
} PiSettings;

static const PiSettings *pi_settings(const Settings *settings) {
    return settings->own;
}

static const Key keys[] = {
    {KEY(PiSettings, terms), .type = KEY_COUNT, .least = 1, .most = 1e15, .fallback = "1e9",
     .help = "how many terms of the series to sum"},
    {KEY(PiSettings, method), .type = KEY_CHOICE, .words = "merged plain", .fallback = "merged",
     .formerly = "merged", .changed_speed = true,
     .help = "neighbours over a common denominator, or one division a term"},
    {0},
};

typedef struct {
    const PiBackend *backend;
    void *device;
    PiMethod method;
    Range slice;
    Pace pace;
    PiSum mine, total;
    Reals slice_sums, totals; /* of every repeat, for the check */
} State;

static double work(const Settings *settings) {
    return (double)pi_settings(settings)->terms;
}

static bool runs_on(const Settings *settings, const GpuInfo *gpu, Error *why_not) {
    (void)settings;
    return gpu_has_fp64(gpu, "pi", why_not);
}

static MemoryNeed memory(const Settings *settings, double share, const GpuInfo *gpu) {
    (void)settings, (void)share;
    return (MemoryNeed){.device = gpu ? 1 << 20 : 0};
}

/* Sums the next piece from *next on into state->mine. Its length is even, so that no pair of
 * terms is split. */
static bool sum_piece(State *state, int64_t *next, double *seconds, Error *error) {
    int64_t left = state->slice.end - *next, amount = pace_next(&state->pace, left);
    Range piece = range_start((Range){*next, state->slice.end}, amount + amount % 2);
    PiSum sum;
    double start = clock_now();
    if (!state->backend->sum(state->device, state->method, piece, &sum, error))
        return false;
    *seconds = clock_now() - start;
    pace_learn(&state->pace, amount, *seconds);
    state->mine = pi_join(state->mine, sum);
    *next = piece.end;
    return true;
}

/* Loads the kernel and learns the device's speed, in a few milliseconds. The sums are dropped. */
static bool warm_up(State *state, Error *error) {
    double seconds = 0;
    for (int round = 0; round < 2 || (round < 4 && seconds < 1e-4); round++) {
        int64_t next = state->slice.begin;
        if (round == 1)
            state->pace.piece = 1 << 20; /* the first timing was mostly loading */
        if (!sum_piece(state, &next, &seconds, error))
            return false;
    }
    return true;
}

static void destroy(void *opaque) {
    State *state = opaque;
    if (state->device)
        state->backend->destroy(state->device);
    free(state->slice_sums.items);
    free(state->totals.items);
    free(state);
}

static void *create(Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    state->backend = task->gpu ? &pi_gpu : &pi_cpu;
    state->slice = task_slice(task, task->rank, pi_settings(task->settings)->terms);
    state->method = pi_settings(task->settings)->method;
    state->pace.piece = 2;
    state->total = (PiSum){NAN, NAN};
    task->idle = state->slice.begin == state->slice.end;
    if ((state->device = state->backend->create(task, error)) && warm_up(state, error))
        return state;
    destroy(state);
    return NULL;
}

/* Sets a repeat's sums aside, so that they cannot pass for the next one's. */
static bool reset(void *opaque, Task *task, Error *error) {
    (void)task, (void)error;
    State *state = opaque;
    LIST_ADD(state->slice_sums, state->mine.high + state->mine.low);
    LIST_ADD(state->totals, state->total.high + state->total.low);
    state->mine = state->total = (PiSum){NAN, NAN};
    return true;
}

static void join(const void *from, void *into) {
    *(PiSum *)into = pi_join(*(const PiSum *)from, *(PiSum *)into);
}

static bool run(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    Range slice = state->slice;
    state->mine = (PiSum){0, 0};
    for (int64_t next = slice.begin; next < slice.end;) {
        double seconds;
        if (!sum_piece(state, &next, &seconds, error))
            return false;
        task->progress(task, (double)(next - slice.begin) / (double)range_length(slice));
    }
    state->total = state->mine;
    team_reduce(task, &state->total, sizeof state->total, join);
    return true;
}

static bool check(void *opaque, Task *task, Verdict *verdict, Error *error) {
    State *state = opaque;
    double pi = state->total.high + state->total.low;
    int64_t terms = pi_settings(task->settings)->terms;
    verdict->passed = reset(state, task, error);
    for (int i = 0; verdict->passed && i < state->totals.count; i++)
        verdict->passed = pi_slice_is_right(state->method, state->slice, state->slice_sums.items[i],
                                            &verdict->why_not) &&
                          (task->rank != 0 ||
                           pi_total_is_right(terms, state->totals.items[i], &verdict->why_not));
    json_set_real(verdict->answer, "pi", pi);
    json_set_real(verdict->answer, "error", fabs(pi - M_PI));
    return true;
}

const Workload pi_workload = {
    .name = "pi",
    .summary = "the Leibniz series, 4 (1 - 1/3 + 1/5 - ...)",
    .keys = keys,
    .settings_size = sizeof(PiSettings),
    .size_key = NAME_OF(PiSettings, terms),
    .tiny_job = "terms=1e6",
    .rate_unit = "terms/s",
    .growth = {NAME_OF(PiSettings, terms), 1},
    .runs_on = runs_on,
    .memory = memory,
    .work = work,
    .create = create,
    .reset = reset,
    .run = run,
    .check = check,
    .destroy = destroy,
};
