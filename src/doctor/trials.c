/* Tiny verified jobs. */
#include "doctor/exam.h"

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
    json_t *runs;
    const char *folder;
    pthread_t thread;
    bool has_thread;
} Trial;

static void plan_trial(Exam *exam, Trial *trial, const Workload *workload, const char *devices) {
    AUTO_FREE char *line = text_format("workload=%s device=%s ranks_per_node=1 timeout=2m %s",
                                       workload->name, devices, workload->tiny_job);
    char *words[MOST_WORDS], *rest = line;
    int count = 0;
    while (rest && count < MOST_WORDS)
        words[count++] = strsep(&rest, " ");
    Job job;
    Error error;
    json_auto_t *runs = plan_read_job(&job, "/dev/null", words, count, &error)
                            ? plan_runs(&job, trial->agents.nodes, trial->agents.count, &error)
                            : NULL;
    job_free(&job);
    if (runs)
        json_array_extend(trial->runs, runs);
    else
        finding_add(exam->findings, trial->host, trial->host ? workload->name : "together",
                    FINDING_FAULT, "%s", error.text);
}

static void *run_trial(void *opaque) {
    Trial *trial = opaque;
    size_t i;
    json_t *run;
    json_array_foreach (trial->runs, i, run)
        if (json_says(run, "status", "queued") &&
            !launch_run(&trial->agents,
                        &(Launch){.run = run, .folder = trial->folder, .log_path = "/dev/null"}))
            break;
    return NULL;
}

static void judge(Exam *exam, Trial *trial) {
    size_t i;
    json_t *run;
    json_array_foreach (trial->runs, i, run) {
        const json_t *settings = json_object_get(run, "settings");
        const char *workload = json_get_text(settings, "workload");
        const char *check = trial->host ? workload : "together";
        for (int node = 0; node < trial->agents.count && !json_says(run, "status", "queued");
             node++)
            exam_note_check(exam, trial->agents.connections[node].host, check);
        if (json_has(run, "reason"))
            finding_add(exam->findings, trial->host, check, FINDING_FAULT,
                        "a tiny %s job on the %s %s: %s", workload,
                        json_get_text(settings, "device"),
                        json_says(run, "status", "wrong") ? "gave a wrong answer" : "failed",
                        json_get_text(run, "reason"));
    }
    json_decref(trial->runs);
}

/* Work on a node that Slurm manages belongs to someone's job, which we must not disturb. */
static bool is_taken(const Agents *agents, const Node *node) {
    return json_has(agents->cluster->settings, "slurm") && !agents->cluster->in_allocation &&
           json_array_size(json_object_get(node->facts, "busy_with")) > 0;
}

void trials_run(Exam *exam, bool joined) {
    const Agents *fit = &exam->fit;
    AUTO_FREE Trial *trials = memory_zeroed((size_t)fit->count, sizeof *trials);
    for (int i = 0; i < fit->count; i++) {
        Trial *trial = &trials[i];
        *trial = (Trial){.agents = {.cluster = fit->cluster,
                                    .connections = &fit->connections[i],
                                    .nodes = &fit->nodes[i],
                                    .count = 1},
                         .host = fit->connections[i].host,
                         .runs = json_array(),
                         .folder = "/"}; /* tiny jobs write no files */
        bool taken = is_taken(fit, &fit->nodes[i]);
        joined = joined && !taken;
        for (const Workload *const *workload = workloads; *workload && !taken; workload++)
            if ((*workload)->tiny_job)
                plan_trial(exam, trial, *workload, "auto,cpu");
    }
    for (Trial *trial = trials; trial < trials + fit->count; trial++)
        trial->has_thread = pthread_create(&trial->thread, NULL, run_trial, trial) == 0;
    for (Trial *trial = trials; trial < trials + fit->count; trial++) {
        if (trial->has_thread)
            pthread_join(trial->thread, NULL);
        else
            run_trial(trial);
        judge(exam, trial);
    }
    if (!joined || fit->count < 2)
        return;
    Trial together = {.agents = *fit, .runs = json_array(), .folder = "/"};
    plan_trial(exam, &together, workloads[0], "cpu");
    run_trial(&together);
    judge(exam, &together);
}
