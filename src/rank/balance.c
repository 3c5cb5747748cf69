#include "rank/balance.h"

#include "base/clock.h"
#include "base/memory.h"
#include "place/shares.h"
#include "rank/heartbeat.h"
#include "workloads/mpi/team.h"
#include "workloads/mpi/team_ranks.h"
#include "workloads/settings.h"

#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 6, MOST_REPEATS = 200 };

/* A fraction of the job so small that it is quick even for the largest job on the slowest board. */
#define FIRST_SLICE 1e-8
/* The longest timing spans several periods of a CPU limiter or of the kernel's time slices. */
#define SHORT_SECONDS 0.02
#define LONG_SECONDS 0.5
/* A timing is final once the next slice would be within this factor of the last. */
#define SETTLED 1.3
/* In a hybrid run a late CPU holds up a much faster GPU, so CPUs are counted as this much slower,
 * and are used only if the run then takes at most this much of the GPUs' own time. */
#define CAUTION 0.95

/* All doubles, so that the ranks can pool theirs. */
typedef struct {
    double most_share, caution;
    double slice, units; /* the fraction of the job that was timed, and the job's units */
    double busy, whole;  /* seconds without and with MPI */
} Timing;

typedef struct {
    const Workload *workload;
    Task task;    /* with the shortened settings */
    double scale; /* how many times longer the real job is */
    Timing own;
} Benchmark;

static void keep_heartbeat(Task *task, double fraction) {
    (void)fraction;
    heartbeat_progress(task, 0);
}

/* Repeats the slice for about `aim` seconds. The first pass is cold, and counts only if it is the
 * only one. */
static bool time_passes(Benchmark *bench, void *state, Task *task, double aim, Error *error) {
    double began = clock_now(), spent = 0, busy = 0, whole = 0;
    int passes = 0;
    do {
        if (passes > 0 && bench->workload->reset && !bench->workload->reset(state, task, error))
            return false;
        team_barrier(task);
        task->seconds.mpi = 0;
        double start = clock_now();
        if (!bench->workload->run(state, task, error))
            return false;
        double seconds = clock_now() - start;
        whole = seconds + (passes > 1 ? whole : 0);
        busy = seconds - task->seconds.mpi + (passes > 1 ? busy : 0);
        spent = clock_now() - began;
        team_max(task, &spent, 1);
    } while (++passes < MOST_REPEATS && spent < aim * 0.75);
    double counted = fmax(passes - 1, 1);
    if (task->trial->given > 0) {
        bench->own.units = (double)task->trial->total;
        bench->own.slice = (double)task->trial->given / bench->own.units;
        bench->own.busy = fmax(busy / counted, 1e-9);
    }
    bench->own.whole = whole / counted;
    return true;
}

/* With a `slice` of 0, this rank keeps its last timing. */
static bool time_slice(Benchmark *bench, double slice, double aim, Timing *all, Error *error) {
    TrialSlice trial = {.fraction = slice};
    Task task = bench->task;
    task.trial = &trial;
    void *state = bench->workload->create(&task, error);
    if (!state)
        return false;
    bool ok = time_passes(bench, state, &task, aim, error);
    bench->workload->destroy(state);
    if (!ok)
        return false;
    memset(all, 0, (size_t)task.ranks * sizeof *all);
    all[task.rank] = bench->own;
    team_sum(&task, (double *)all, task.ranks * (int)(sizeof *all / sizeof(double)));
    return true;
}

/* Sizes the shares by speed, and returns the time that the shortened job should then take. */
static double size_shares(const Timing *all, int ranks, double *shares) {
    AUTO_FREE Capacity *capacities = memory_zeroed((size_t)ranks, sizeof *capacities);
    double units = 1, busy = 0, whole = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const Timing *timing = &all[rank];
        if (timing->slice > 0)
            capacities[rank] =
                (Capacity){timing->caution * timing->slice / timing->busy, timing->most_share};
        units = fmax(units, timing->units);
        busy = fmax(busy, timing->busy);
        whole = fmax(whole, timing->whole);
    }
    return shares_deal(capacities, ranks, (int64_t)units, shares) + fmax(whole - busy, 0);
}

/* The slice that takes `aim` seconds, in whole units, but no more than the rank's share. Fixed
 * costs make a small slice look slow, so slices approach their size from below. */
static double next_slice(const Timing *timing, double share, double aim) {
    if (timing->slice == 0)
        return 0;
    double wanted = fmin(share, timing->slice / timing->busy * aim);
    return fmax(ceil(wanted * timing->units - 1e-6), 1) / timing->units;
}

static bool is_settled(const Timing *timing, double share, double aim) {
    double next = next_slice(timing, share, aim);
    return next <= timing->slice * SETTLED && timing->slice <= next * SETTLED;
}

/* Fills in `all` and `shares`, and how long the shortened job should take. */
static bool measure(Benchmark *bench, Timing *all, double *shares, double *seconds, Error *error) {
    const int ranks = bench->task.ranks, me = bench->task.rank;
    const double repeats = bench->task.settings->repeat + bench->task.settings->warmup;
    double slice = bench->own.most_share > 0 ? FIRST_SLICE : 0, aim = 0;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        if (!time_slice(bench, slice, aim, all, error))
            return false;
        *seconds = size_shares(all, ranks, shares);
        double last_aim = aim, job = *seconds * bench->scale * repeats;
        aim = round == 0 ? SHORT_SECONDS : fmin(fmax(job, SHORT_SECONDS), LONG_SECONDS);
        bool settled = round > 0 && aim <= 2 * last_aim;
        for (int rank = 0; rank < ranks; rank++)
            settled = settled && is_settled(&all[rank], shares[rank], aim);
        if (settled)
            break;
        /* One unit may take minutes, and is then not timed twice. */
        bool known = all[me].busy > 2 * LONG_SECONDS && is_settled(&all[me], shares[me], aim);
        slice = known ? 0 : next_slice(&all[me], shares[me], aim);
    }
    return true;
}

/* Without CPU ranks there may be nothing to exchange at all, so the GPUs are timed again. Gives the
 * result to all ranks. */
static bool measure_gpus_alone(Benchmark *bench, double *shares, double *seconds, Error *error) {
    Task *task = &bench->task;
    AUTO_FREE Timing *all = memory_zeroed((size_t)task->ranks, sizeof *all);
    double own_share = *seconds = 0;
    team_narrow(task, task->gpu);
    if (task->gpu && !measure(bench, all, shares, seconds, error))
        return false;
    if (task->gpu)
        own_share = shares[task->rank];
    team_widen(task);
    memset(shares, 0, (size_t)task->ranks * sizeof *shares);
    shares[task->rank] = own_share;
    team_sum(task, shares, task->ranks);
    team_max(task, seconds, 1);
    return true;
}

static bool keep_cpus_if_they_help(Benchmark *bench, Timing *all, double *shares, double seconds,
                                   Error *error) {
    const int ranks = bench->task.ranks;
    double on_cpus = 0, alone;
    for (int rank = 0; rank < ranks; rank++) {
        if (all[rank].caution == 1)
            continue;
        on_cpus += shares[rank];
        all[rank].most_share = 0;
    }
    if (on_cpus < 1 - CAUTION) {
        size_shares(all, ranks, shares);
        return true;
    }
    AUTO_FREE double *without = memory_zeroed((size_t)ranks, sizeof *without);
    if (!measure_gpus_alone(bench, without, &alone, error))
        return false;
    if (seconds > CAUTION * alone)
        memcpy(shares, without, (size_t)ranks * sizeof *shares);
    return true;
}

bool balance_measure(const Workload *workload, const Task *task, double most_share, double *shares,
                     Error *error) {
    AUTO_SETTINGS Settings settings = settings_copy(task->settings);
    json_auto_t *warnings = json_array();
    if (workload->shorten)
        workload->shorten(&settings);
    const bool hybrid = settings.device == DEVICE_HYBRID;
    Benchmark bench = {
        .workload = workload,
        .task = *task,
        .scale = workload->work(task->settings) / workload->work(&settings),
        .own = {.most_share = most_share, .caution = hybrid && !task->gpu ? CAUTION : 1},
    };
    bench.task.settings = &settings;
    bench.task.warnings = warnings;
    bench.task.checkpoint = NULL;
    bench.task.progress = keep_heartbeat;
    AUTO_FREE Timing *all = memory_zeroed((size_t)task->ranks, sizeof *all);
    double seconds;
    return measure(&bench, all, shares, &seconds, error) &&
           (!hybrid || keep_cpus_if_they_help(&bench, all, shares, seconds, error));
}
