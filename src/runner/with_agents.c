#include "runner/runner.h"

#include "base/signals.h"
#include "launch/check.h"
#include "launch/launch.h"
#include "plan/plan.h"
#include "report/console.h"
#include "report/table.h"

static int run_job(RecordOptions options, const Job *job, Agents *agents) {
    Error error;
    if (!agents_probe(agents, plan_needs_gpus(job), &error) || !launch_check(agents, &error))
        return console_fail(options.json, agents->refused ? EXIT_REFUSED : EXIT_FAILED, &error);
    Runs runs;
    Record record;
    if (!plan_runs(&runs, job, agents->nodes, agents->count, &error) ||
        !record_open(&record, options, job, agents->nodes, agents->count, runs, &error))
        return console_fail(options.json, EXIT_REFUSED, &error);
    record_bring_files(&record, agents);
    for (bool can_go_on = true; can_go_on && record_begin_run(&record);) {
        const Run *run = record.active.run;
        can_go_on = launch_run(agents, &record.active);
        record_end_run(&record);
        if (!signals_caught() && !run->reason && !agents_are_healthy(agents, &error))
            print_safely(stderr, "clusterrun: %s\n", error.text);
    }
    return record_close(&record);
}

int runner_with_agents(RecordOptions options, const Job *job, const Cluster *cluster) {
    signals_catch();
    Agents agents = agents_create(cluster);
    int code = run_job(options, job, &agents);
    fflush(stdout);
    agents_free(&agents);
    return code;
}
