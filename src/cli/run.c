#include "cli/record.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/submit.h"
#include "launch/check.h"
#include "launch/launch.h"
#include "plan/plan.h"
#include "report/table.h"

static void run_all(Record *record, Agents *agents) {
    bool can_go_on = true;
    for (json_t *run; can_go_on && (run = record_begin_run(record));) {
        AUTO_FREE char *log = text_format("%s/logs/%03zu.log", record->folder, record->current + 1);
        can_go_on =
            launch_run(agents, &(Launch){.run = run,
                                         .folder = record->run_folder,
                                         .outputs_in_folder = json_array_size(record->runs) > 1,
                                         .log_path = log,
                                         .on_progress = record_progress,
                                         .on_checkpoint = record_save,
                                         .context = record});
        record_end_run(record);
        Error lost;
        if (!signals_caught() && !json_has(run, "reason") && !agents_are_healthy(agents, &lost))
            print_safely(stderr, "clusterrun: %s\n", lost.text);
    }
}

static int run_on_agents(const Options *options, const Job *job, Agents *agents) {
    Error error;
    if (!agents_probe(agents, plan_needs_gpus(job), &error) || !launch_check(agents, &error))
        return cli_fail(options, agents->refused ? EXIT_REFUSED : EXIT_FAILED, &error);
    json_t *runs = plan_runs(job, agents->nodes, agents->count, &error);
    Record record;
    if (!runs || !record_open(&record, options, job, agents->nodes, agents->count, runs, &error))
        return cli_fail(options, EXIT_REFUSED, &error);
    run_all(&record, agents);
    return record_close(&record);
}

int run_job(const Options *options, const Job *job, const Cluster *cluster) {
    signals_catch();
    Agents agents = agents_create(cluster);
    int code = run_on_agents(options, job, &agents);
    fflush(stdout);
    agents_free(&agents);
    return code;
}

int cli_run(const Options *options) {
    if (joined_is_wanted())
        return joined_run(options);
    Job job;
    Cluster cluster = {0};
    Error error;
    int code;
    if (!cli_read_job(options, &job, &error) ||
        !cli_find_cluster(options, &job, &cluster, &error) ||
        !record_check_options(options, &error)) {
        code = cli_fail(options, EXIT_REFUSED, &error);
    } else if (submit_is_meant(options, &job, &cluster)) {
        Options waiting = *options;
        waiting.wait = "";
        code = submit_job(&waiting, &job, &cluster);
    } else {
        code = run_job(options, &job, &cluster);
    }
    cluster_free(&cluster);
    job_free(&job);
    return code;
}
