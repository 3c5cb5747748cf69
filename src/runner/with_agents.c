#include "runner/runner.h"

#include "base/file.h"
#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/check.h"
#include "launch/launch.h"
#include "plan/plan.h"
#include "report/console.h"
#include "report/table.h"
#include "runner/busy.h"

#include <sys/stat.h>

#define SELF "/proc/self/exe"

/* The ranks on this machine are started from `path`; other nodes have copies. The file of a running
 * program cannot be written, only replaced. */
static bool is_still_us(const char *path, const Agents *agents) {
    bool is_used = false;
    FOR_EACH_AGENT (agent, agents)
        is_used |= text_equal(agent->program, path);
    struct stat there, ours;
    if (!is_used || stat(SELF, &ours) != 0 ||
        (stat(path, &there) == 0 && there.st_dev == ours.st_dev && there.st_ino == ours.st_ino))
        return true;
    Error unused;
    AUTO_FREE char *now = fingerprint_of(path, &unused), *before = fingerprint_of(SELF, &unused);
    return text_equal(now, before) || signals_caught();
}

/* False if no other run can follow. */
static bool do_run(Record *record, Agents *agents, const char *self) {
    Run *run = record->active.run;
    bool can_go_on = launch_run(agents, &record->active), is_same = is_still_us(self, agents);
    if (!is_same)
        run_warn(run, "%s changed while this run was under way", self);
    record_end_run(record);
    Error error;
    if (!signals_caught() && !run->reason && !agents_are_healthy(agents, &error))
        print_safely(stderr, "clusterrun: %s\n", error.text);
    if (!is_same) {
        error_set(&error,
                  "%s has changed since the job began, so the job stops here; --resume goes on "
                  "with the new version",
                  self);
        record_stop(record, &error);
    }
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

static int run_job(RecordOptions options, const Job *job, Agents *agents) {
    AUTO_FREE char *self = path_of_self();
    Error error;
    if (!agents_probe(agents, plan_gpu_search(job), &error) || !launch_check(agents, &error))
        return console_fail(options.json, agents->refused ? EXIT_REFUSED : EXIT_FAILED, &error);
    Runs runs;
    Record record;
    Pending pending = {&options, job};
    int code =
        busy_plan_and_take(&runs, job, agents, (Waiter){detach_before_waiting, &pending}, &error);
    if (code != EXIT_OK)
        return console_fail(options.json, code, &error);
    if (!record_open(&record, options, job, agents->nodes, agents->count, runs, &error))
        return console_fail(options.json, EXIT_REFUSED, &error);
    record_bring_files(&record, agents);
    while (record_begin_run(&record) && do_run(&record, agents, self))
        continue;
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
