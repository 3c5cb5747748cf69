#include "rank/execute.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/topology.h"
#include "rank/balance.h"
#include "rank/heartbeat.h"
#include "rank/traffic.h"
#include "result/energy.h"
#include "workloads/mpi/team.h"
#include "workloads/mpi/team_ranks.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

/* Times the repeats. A sample is the slowest rank's time; this rank's own parts are means. */
static bool time_repeats(const Workload *workload, void *state, Task *task, RankReport *report,
                         Error *error) {
    const int warmup = task->settings->warmup, repeat = task->settings->repeat;
    AUTO_FREE double *samples = memory_zeroed((size_t)repeat, sizeof *samples);
    AUTO_FREE double *starts = memory_zeroed((size_t)repeat, sizeof *starts);
    AUTO_FREE double *uncounted = memory_zeroed((size_t)repeat, sizeof *uncounted);
    double whole = 0, transfer = 0, mpi = 0;
    rank_traffic_reset();
    for (int i = -warmup; i < repeat; i++) {
        heartbeat_begin_part(i + warmup, warmup + repeat);
        heartbeat_progress(task, 0);
        if (i > -warmup && workload->reset && !workload->reset(state, task, error))
            return false;
        task->count_traffic = i >= 0 ? rank_traffic_count : NULL;
        task_count_traffic(task, true);
        team_barrier(task);
        task->seconds.transfer = task->seconds.mpi = task->seconds.uncounted = 0;
        heartbeat_set_timed(i >= 0);
        double start = clock_now();
        if (!workload->run(state, task, error))
            return false;
        if (i < 0)
            continue;
        samples[i] = clock_now() - start - task->seconds.uncounted;
        /* The sensors can measure short repeats only together, so their pauses count as timed. */
        heartbeat_set_timed(i + 1 < repeat && samples[i] + task->seconds.uncounted < 0.5);
        starts[i] = start;
        uncounted[i] = task->seconds.uncounted;
        whole += samples[i];
        transfer += task->seconds.transfer;
        mpi += task->seconds.mpi;
        /* Only if it must, since a pause between short repeats costs them their energy figure. */
        if (workload->reset || i + 1 == repeat)
            task_count_traffic(task, false);
    }
    task->count_traffic = NULL;
    const Traffic total = rank_traffic_total();
    report->traffic = (Traffic){total.sent / repeat, total.received / repeat};
    heartbeat_progress(task, 1);
    report->seconds.compute = fmax(whole - transfer - mpi, 0) / repeat;
    report->seconds.transfer = transfer / repeat;
    report->seconds.mpi = mpi / repeat;
    team_max(task, samples, repeat);
    heartbeat_end_parts();
    for (int i = 0; i < repeat; i++)
        energy_add_stretch(&report->stretches, starts[i], starts[i] + samples[i] + uncounted[i]);
    if (task->rank == 0)
        reals_add(&report->samples, samples, repeat);
    report->skipped_work = task->skipped_work;
    return true;
}

static bool check_answer(const Workload *workload, void *state, Task *task, RankReport *report,
                         Error *error) {
    report->answer = json_object();
    report->extra = json_object();
    Verdict verdict = {.answer = report->answer, .extra = report->extra};
    double start = clock_now();
    if (!workload->check(state, task, &verdict, error))
        return false;
    report->check_seconds = clock_now() - start;
    report->bytes = verdict.bytes;
    report->work = verdict.work;
    Measurements measured = {0};
    measurements_add(&measured, &verdict.measures, task->rank == 0);
    schema_copy(&metrics_schema, &report->metrics, &measured.metrics);
    report->series = measurements_series(&measured);
    report->series_axes = json_incref(measured.axes);
    measurements_free(&measured);
    text_set(&report->wrong, verdict.passed ? NULL : verdict.why_not.text);
    text_set(&report->check_remark, *verdict.remark.text ? verdict.remark.text : NULL);
    return true;
}

static bool measure_shares(const Workload *workload, Task *task, const Seat *seat, double *shares,
                           Error *error) {
    double most = isnan(seat->most_share) ? 1 : seat->most_share;
    if (!balance_measure(workload, task, most, shares, error))
        return false;
    if (task->rank == 0)
        task->keep_shares(task, (Reals){.items = shares, .count = task->ranks});
    return true;
}

/* A rank without a share would only slow the others' exchanges, so it is left out. A node's first
 * rank stays, to report when the node was timed. False if every rank has a share. */
static bool narrow_to_shares(Task *task, const Seat *seat, double *shares) {
    int sharing = 0, staying = 0;
    for (int rank = 0; rank < task->ranks; rank++)
        sharing += shares[rank] > 0;
    if (sharing == task->ranks)
        return false;
    json_auto_t *own = json_text(seat->host), *hosts = team_gather_json(task, own);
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

static bool run_workload(const Workload *workload, Task *task, double began, RankReport *report,
                         Error *error) {
    void *state = workload->create(task, error);
    if (!state)
        return false;
    report->seconds.setup = clock_now() - began;
    bool ok = time_repeats(workload, state, task, report, error) &&
              check_answer(workload, state, task, report, error);
    workload->destroy(state);
    return ok;
}

static bool run_built_in(Task *task, const Seat *seat, bool measure, double *shares, double began,
                         RankReport *report, Error *error) {
    const Workload *workload = settings_workload(task->settings);
    omp_set_dynamic(false);
    omp_set_num_threads(task->threads);
    if ((seat->gpu != NONE &&
         !(task->gpu = gpu_open(seat->api, seat->gpu, task->settings->streams, error))) ||
        (measure && !measure_shares(workload, task, seat, shares, error)))
        return false;
    bool narrowed = narrow_to_shares(task, seat, shares);
    report->seconds = (RankTimes){.setup = clock_now() - began, .wall = NAN};
    if (task->idle)
        heartbeat_end_parts();
    else if (!run_workload(workload, task, began, report, error))
        return false;
    if (narrowed)
        team_widen(task);
    text_set(&report->gpu_uuid, task->gpu && *task->gpu->info.uuid ? task->gpu->info.uuid : NULL);
    report->idle = task->idle ? YES : NO;
    report->outside_mps = task->gpu && task->gpu->outside_mps;
    return true;
}

/* CUDA's GPUs are always hidden, but for the rank's own. OpenCL's are left as they are unless the
 * job counts them, since a program may be using one that we were not asked to place. */
static bool show_own_gpu(const Orders *orders, const Seat *seat, json_t *environment,
                         Error *error) {
    for (GpuApi api = GPU_CUDA; api <= GPU_OPENCL; api++)
        if ((api == GPU_CUDA || api == orders->settings.api) &&
            !gpu_driver(api)->show_only(seat->api == api ? seat->gpu : NONE, orders->shared_memory,
                                        environment, error))
            return false;
    return true;
}

static bool run_external(const ExternalProgram *program, Task *task, const Orders *orders,
                         RankReport *report, Error *error) {
    json_auto_t *for_gpu = json_object();
    if (!show_own_gpu(orders, orders_seat(orders, task->rank), for_gpu, error))
        return false;
    const bool uses_network = task->settings->nodes > 1;
    if (uses_network)
        report->link_before = traffic_of_link();
    heartbeat_set_timed(true);
    double began = clock_now();
    if (!program->start(task, for_gpu, &report->finds, &report->seconds.wall, error))
        return false;
    heartbeat_set_timed(false);
    if (uses_network)
        report->link_after = traffic_of_link();
    energy_add_stretch(&report->stretches, began, began + report->seconds.wall);
    return true;
}

static bool collect_reports(Task *task, const RankReport *own, bool from_all, RankReports *reports,
                            Error *error) {
    json_auto_t *saved = schema_save(&run_report_schema, own);
    json_auto_t *list = from_all ? team_gather_json(task, saved) : json_pack("[O]", saved);
    for (size_t i = 0; i < json_array_size(list); i++) {
        RankReport report;
        if (!schema_load(&run_report_schema, &report, json_array_get(list, i), error))
            return false;
        LIST_ADD(*reports, report);
    }
    return true;
}

bool rank_execute(Task task, const Orders *orders, RankReports *reports, Error *error) {
    const ExternalProgram *program = settings_workload(&orders->settings)->program;
    const Seat *seat = orders_seat(orders, task.rank);
    Reals shares = {0};
    reals_add(&shares, orders->shares.items, orders->shares.count);
    RankReport report;
    schema_init(&run_report_schema, &report);
    *reports = (RankReports){0};
    task.settings = &orders->settings;
    task.host = seat->host;
    task.threads = orders->settings.threads;
    task.shares = shares.items;
    task.warnings = report.warnings;
    task.progress = heartbeat_progress;
    heartbeat_begin_part(0, 1);
    double began = clock_now();
    bool ok =
        (orders->settings.bind != BIND_CORES || topology_bind(seat->cpus, error)) &&
        (program ? run_external(program, &task, orders, &report, error)
                 : run_built_in(&task, seat, orders->measure, shares.items, began, &report, error));
    report.cpus = topology_binding();
    report.link_rate = orders->settings.nodes > 1 ? traffic_link_rate() : NAN;
    gpu_close(task.gpu);
    ok = ok && collect_reports(&task, &report, !program, reports, error);
    schema_free(&run_report_schema, &report);
    free(shares.items);
    return ok;
}
