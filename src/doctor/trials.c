#include "doctor/trials.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/launch.h"
#include "plan/plan.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 16 };

typedef struct {
    Agents agents;
    const char *host; /* NULL for the job across all nodes */
    Runs runs;
    pthread_t thread;
    bool has_thread;
} Trial;

int trials_most_ranks(const Node *node) {
    return node_slots(node) > 2 ? node_slots(node) : 2;
}

static void plan_trial(DoctorReport *report, Trial *trial, const Workload *workload,
                       const char *devices, int ranks_per_node) {
    AUTO_FREE char *line = text_format(
        "workload=%s device=%s ranks_per_node=%d oversubscribe=%s timeout=2m %s", workload->name,
        devices, ranks_per_node, ranks_per_node > 1 ? "true" : "false", workload->tiny_job);
    char *words[MOST_WORDS], *rest = line;
    int count = 0;
    while (rest && count < MOST_WORDS)
        words[count++] = strsep(&rest, " ");
    Job job;
    Error error;
    Runs runs = {0};
    if (!plan_read_job(&job, "/dev/null", words, count, &error) ||
        !plan_runs(&runs, &job, trial->agents.nodes, trial->agents.count, &error))
        finding_add(&report->findings, trial->host, trial->host ? workload->name : "together",
                    FINDING_FAULT, "%s", error.text);
    FOR_EACH (run, runs)
        LIST_ADD(trial->runs, *run);
    free(runs.items);
    job_free(&job);
}

/* Tiny jobs write no files. */
static void *run_trial(void *opaque) {
    Trial *trial = opaque;
    FOR_EACH (run, trial->runs) {
        ActiveRun active = {.run = run, .folder = "/", .log_path = "/dev/null"};
        if (run->status == STATUS_QUEUED && !launch_run(&trial->agents, &active))
            break;
    }
    return NULL;
}

/* A run may send its user to doctor, which would be no help here. */
static char *with_remedy(const char *reason) {
    const char *doctor = strstr(reason, "clusterrun doctor");
    const char *advice = doctor ? memrchr(reason, ';', (size_t)(doctor - reason)) : NULL;
    if (!advice && strstr(reason, "; "))
        return text_copy(reason);
    return text_format("%.*s; mend the node's other faults first, or else send us this output",
                       (int)(advice ? (size_t)(advice - reason) : strlen(reason)), reason);
}

static void finish_trial(DoctorReport *report, Trial *trial) {
    FOR_EACH (run, trial->runs) {
        const char *workload = run->settings.workload, *check = trial->host ? workload : "together";
        for (int node = 0; node < trial->agents.count && run->status != STATUS_QUEUED; node++)
            doctor_note_check(report, trial->agents.connections[node].host, check);
        if (!run->reason)
            continue;
        AUTO_FREE char *reason = with_remedy(run->reason);
        finding_add(&report->findings, trial->host, check, FINDING_FAULT,
                    "a tiny %s job on the %s %s: %s", workload,
                    label_word(DEVICE_WORDS, run->settings.device).text,
                    run->status == STATUS_WRONG ? "gave a wrong answer" : "failed", reason);
    }
    LIST_FREE(run_schema, trial->runs);
}

/* Work on a node that Slurm manages belongs to someone's job, which we must not disturb. */
static bool is_taken(const Agents *agents, const Node *node) {
    return json_has(agents->cluster->settings, "slurm") && !agents->cluster->in_allocation &&
           json_array_size(node->busy_with) > 0;
}

void trials_run(DoctorReport *report, const Agents *agents, bool joined) {
    AUTO_FREE Trial *trials = memory_zeroed((size_t)agents->count, sizeof *trials);
    for (int i = 0; i < agents->count; i++) {
        Trial *trial = &trials[i];
        *trial = (Trial){.agents = {.cluster = agents->cluster,
                                    .connections = &agents->connections[i],
                                    .nodes = &agents->nodes[i],
                                    .count = 1},
                         .host = agents->connections[i].host};
        bool taken = is_taken(agents, &agents->nodes[i]);
        joined = joined && !taken;
        for (const Workload *const *workload = workloads; *workload && !taken; workload++)
            if ((*workload)->tiny_job)
                plan_trial(report, trial, *workload, "auto,cpu", 1);
        /* Shared memory and most ulimits matter only to several ranks. */
        if (!taken)
            plan_trial(report, trial, workload_find("pi"), "cpu",
                       trials_most_ranks(&agents->nodes[i]));
    }
    for (Trial *trial = trials; trial < trials + agents->count; trial++)
        trial->has_thread = pthread_create(&trial->thread, NULL, run_trial, trial) == 0;
    for (Trial *trial = trials; trial < trials + agents->count; trial++) {
        if (trial->has_thread)
            pthread_join(trial->thread, NULL);
        else
            run_trial(trial);
        finish_trial(report, trial);
    }
    if (!joined || agents->count < 2)
        return;
    Trial together = {.agents = *agents};
    plan_trial(report, &together, workload_find("pi"), "cpu", 1);
    run_trial(&together);
    finish_trial(report, &together);
}
