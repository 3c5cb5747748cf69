#include "rank/execute.h"

#include "base/clock.h"
#include "base/memory.h"
#include "node/topology.h"
#include "rank/balance.h"
#include "rank/heartbeat.h"
#include "result/energy.h"
#include "result/run.h"
#include "workloads/mpi/team.h"
#include "workloads/mpi/team_ranks.h"
#include "workloads/workload.h"

#include <math.h>
#include <omp.h>

json_t *rank_orders(const json_t *run) {
    json_t *shares = json_array(), *seat;
    size_t rank;
    json_array_foreach (json_object_get(run, "ranks"), rank, seat)
        json_array_append(shares, json_object_get(seat, "share"));
    return json_pack("{so so sb}", "settings", json_copy(json_object_get(run, "settings")),
                     "shares", shares, "measure", run_needs_measuring(run));
}

/* Times the repeats. A sample is the slowest rank's time; this rank's own parts are means. */
static bool time_repeats(const Workload *workload, void *state, Task *task, json_t *report,
                         json_t *own_seconds, Error *error) {
    int warmup = (int)json_get_count(task->settings, "warmup");
    int repeat = (int)json_get_count(task->settings, "repeat");
    AUTO_FREE double *samples = memory_zeroed((size_t)repeat, sizeof *samples);
    AUTO_FREE double *starts = memory_zeroed((size_t)repeat, sizeof *starts);
    AUTO_FREE double *uncounted = memory_zeroed((size_t)repeat, sizeof *uncounted);
    double whole = 0, transfer = 0, mpi = 0;
    for (int i = -warmup; i < repeat; i++) {
        heartbeat_begin_part(i + warmup, warmup + repeat);
        heartbeat_progress(task, 0);
        if (i > -warmup && workload->reset && !workload->reset(state, task, error))
            return false;
        team_barrier(task);
        task->seconds.transfer = task->seconds.mpi = task->seconds.uncounted = 0;
        heartbeat_set_timed(i >= 0);
        double start = clock_now();
        if (!workload->run(state, task, error))
            return false;
        if (i < 0)
            continue;
        samples[i] = clock_now() - start - task->seconds.uncounted;
        /* Short repeats have an energy only as one stretch, with their pauses. */
        heartbeat_set_timed(i + 1 < repeat && samples[i] + task->seconds.uncounted < 0.5);
        starts[i] = start;
        uncounted[i] = task->seconds.uncounted;
        whole += samples[i];
        transfer += task->seconds.transfer;
        mpi += task->seconds.mpi;
    }
    heartbeat_progress(task, 1);
    json_set_real(own_seconds, "compute", fmax(whole - transfer - mpi, 0) / repeat);
    json_set_real(own_seconds, "transfer", transfer / repeat);
    json_set_real(own_seconds, "mpi", mpi / repeat);
    team_max(task, samples, repeat);
    json_t *list = json_array(), *stretches = json_array();
    for (int i = 0; i < repeat; i++)
        energy_add_stretch(stretches, starts[i], starts[i] + samples[i] + uncounted[i]);
    json_object_set_new(report, "stretches", stretches);
    for (int i = 0; task->rank == 0 && i < repeat; i++)
        json_array_append_new(list, json_real(samples[i]));
    json_object_set_new(report, "samples", list);
    json_set_real(report, "skipped_work", task->skipped_work);
    return true;
}

static bool check_answer(const Workload *workload, void *state, Task *task, json_t *report,
                         Error *error) {
    Verdict verdict = {.answer = json_object(), .extra = json_object()};
    json_object_set_new(report, "answer", verdict.answer);
    json_object_set_new(report, "extra", verdict.extra);
    double start = clock_now();
    if (!workload->check(state, task, &verdict, error))
        return false;
    json_set_real(report, "check_seconds", clock_now() - start);
    json_set_real(report, "bytes", verdict.bytes);
    json_set_text(report, "wrong", verdict.passed ? NULL : verdict.why_not.text);
    json_set_text(report, "check_remark", *verdict.remark.text ? verdict.remark.text : NULL);
    return true;
}

static bool take_seat(Task *task, const json_t *seat, Error *error) {
    if (json_says(task->settings, "bind", "cores") &&
        !topology_bind(json_get_text(seat, "cpus"), error))
        return false;
    omp_set_dynamic(false);
    omp_set_num_threads(task->threads);
    return !json_has(seat, "gpu") ||
           (task->gpu = gpu_open((int)json_get_count(seat, "gpu"),
                                 (int)json_get_count(task->settings, "streams"), error));
}

static bool measure_shares(const Workload *workload, Task *task, const json_t *seat, double *shares,
                           Error *error) {
    double most = json_has(seat, "most_share") ? json_get_real(seat, "most_share") : 1;
    if (!balance_measure(workload, task, most, shares, error))
        return false;
    json_auto_t *list = json_array();
    for (int rank = 0; rank < task->ranks; rank++)
        json_array_append_new(list, json_real(shares[rank]));
    if (task->rank == 0)
        task->keep_shares(task, list);
    return true;
}

/* A rank without a share would only slow the others' exchanges, so it sits out. A node's first rank
 * stays, to say when the node was timed. False if every rank has a share. */
static bool narrow_to_shares(Task *task, const json_t *seat, double *shares) {
    int sharing = 0, staying = 0;
    for (int rank = 0; rank < task->ranks; rank++)
        sharing += shares[rank] > 0;
    if (sharing == task->ranks)
        return false;
    json_auto_t *hosts = team_gather_json(task, json_object_get(seat, "host"));
    json_auto_t *seen = json_object();
    for (int rank = 0; rank < task->ranks; rank++) {
        const char *host = json_string_value(json_array_get(hosts, (size_t)rank));
        if (shares[rank] > 0 || !json_has(seen, host))
            shares[staying++] = shares[rank];
        else if (rank == task->rank)
            task->idle = true;
        json_object_set_new(seen, host, json_true());
    }
    team_narrow(task, !task->idle);
    return true;
}

static bool perform(const Workload *workload, Task *task, double began, json_t *report,
                    json_t *seconds, Error *error) {
    void *state = workload->create(task, error);
    if (!state)
        return false;
    json_set_real(seconds, "setup", clock_now() - began);
    bool ok = time_repeats(workload, state, task, report, seconds, error) &&
              check_answer(workload, state, task, report, error);
    workload->destroy(state);
    return ok;
}

static bool work(Task *task, const json_t *orders, const json_t *seat, double *shares,
                 json_t *report, Error *error) {
    const Workload *workload = workload_find(json_get_text(task->settings, "workload"));
    double began = clock_now();
    if (!take_seat(task, seat, error) ||
        (json_get_flag(orders, "measure") && !measure_shares(workload, task, seat, shares, error)))
        return false;
    bool narrowed = narrow_to_shares(task, seat, shares);
    json_auto_t *seconds = json_pack("{sf sf sf sf}", "setup", clock_now() - began, "compute", 0.0,
                                     "transfer", 0.0, "mpi", 0.0);
    if (task->idle)
        heartbeat_progress(task, 1);
    else if (!perform(workload, task, began, report, seconds, error))
        return false;
    if (narrowed)
        team_widen(task);
    json_object_set_new(report, "seat",
                        json_pack("{so so sb sO}", "cpus", topology_binding(), "gpu_uuid",
                                  json_text(task->gpu ? task->gpu->info.uuid : NULL), "idle",
                                  task->idle, "seconds", seconds));
    json_object_set_new(report, "outside_mps", json_boolean(task->gpu && task->gpu->outside_mps));
    return true;
}

json_t *rank_execute(Task task, const json_t *orders, const json_t *seat, Error *error) {
    AUTO_FREE double *shares = memory_zeroed((size_t)task.ranks, sizeof *shares);
    for (int rank = 0; rank < task.ranks; rank++)
        shares[rank] =
            json_number_value(json_array_get(json_object_get(orders, "shares"), (size_t)rank));
    json_auto_t *report = json_pack("{s[] s[]}", "warnings", "stretches");
    task.settings = json_object_get(orders, "settings");
    task.threads = (int)json_get_count(task.settings, "threads");
    task.shares = shares;
    task.warnings = json_object_get(report, "warnings");
    task.progress = heartbeat_progress;
    heartbeat_begin_part(0, 1);
    bool ok = work(&task, orders, seat, shares, report, error);
    gpu_close(task.gpu);
    return ok ? team_gather_json(&task, report) : NULL;
}
