/* A job whose ranks we start, through an agent on each node. */
#include "runner/runner.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "bench/choose.h"
#include "launch/check.h"
#include "launch/launch.h"
#include "plan/plan.h"
#include "plan/reserve.h"
#include "report/console.h"
#include "report/table.h"
#include "runner/busy.h"
#include "runner/concurrent.h"
#include "runner/self.h"

/* False if no other run can follow. */
static bool do_run(Record *record, Agents *agents, const char *self) {
    Run *run = record->open.active.run;
    Error changed, error;
    bool can_go_on = launch_run(agents, &record->open.active);
    bool is_same = self_is_unchanged(self, agents, run, &changed);
    record_end(&record->open);
    if (!signals_caught() && !run->reason && !agents_are_healthy(agents, &error))
        print_safely(stderr, "clusterrun: %s\n", error.text);
    if (!is_same)
        record_stop(record, &changed);
    return can_go_on && is_same;
}

typedef struct {
    const RecordOptions *options;
    const Job *job;
} Pending;

static bool detach_before_waiting(void *context, Error *error) {
    const Pending *pending = context;
    const RecordOptions *options = pending->options;
    return !options->detachment ||
           detach_early(options->detachment, pending->job, options->out, options->resume, error);
}

static int run_job(RecordOptions options, const Job *job, Agents *agents, const char *self) {
    Error error;
    Runs runs;
    Record record;
    Pending pending = {&options, job};
    int code =
        busy_plan_and_take(&runs, job, agents, (Waiter){detach_before_waiting, &pending}, &error);
    if (code != EXIT_OK)
        return console_fail(options.json, code, &error);
    /* As asked now, whatever a resumed result says. */
    bool is_concurrent = runs_are_concurrent(runs);
    if (!record_open(&record, options, job, agents->nodes, agents->count, runs, &error))
        return console_fail(options.json, EXIT_REFUSED, &error);
    record_bring_files(&record, agents);
    if (is_concurrent)
        concurrent_do_runs(&record, agents, self);
    while (!is_concurrent && record_begin_next(&record) && do_run(&record, agents, self))
        continue;
    return record_close(&record);
}

static int probe_and_run(RecordOptions options, const Job *job, Agents *agents) {
    AUTO_FREE char *self = path_of_self();
    Error error;
    if (!agents_probe(agents, plan_gpu_search(job), &error) || !launch_check(agents, &error))
        return console_fail(options.json, agents->refused ? EXIT_REFUSED : EXIT_FAILED, &error);
    if (!job->bench)
        return run_job(options, job, agents, self);
    Job chosen;
    int code = bench_choose_job(&chosen, job, agents, options.resume, &error);
    code = code == EXIT_OK ? run_job(options, &chosen, agents, self)
                           : console_fail(options.json, code, &error);
    job_free(&chosen);
    return code;
}

int runner_with_agents(RecordOptions options, const Job *job, const Cluster *cluster) {
    signals_catch();
    Agents agents = agents_create(cluster);
    int code = probe_and_run(options, job, &agents);
    fflush(stdout);
    agents_free(&agents);
    return code;
}
