#include "slurm/collect.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/workspace.h"
#include "result/result.h"
#include "slurm/copies.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

bool collect_look(const Submission *submission, QueueEntry *entry, Error *error) {
    *entry = (QueueEntry){.is_over = true};
    return !json_has(submission->record, "job") || json_has(submission->record, "exit") ||
           queue_look(submission_job(submission), json_get_text(submission->record, "comment"),
                      entry, error);
}

/* After a requeue there are several. `holder` stays NULL for one made in our own folder. */
static json_t *latest_attempt(Copies *copies, Connection **holder) {
    json_t *latest = submission_attempt(copies->submission);
    for (int i = 0; i < copies->agents.count; i++) {
        Connection *agent = &copies->agents.connections[i];
        json_t *attempt = json_object_get(agent->reply, "attempt");
        if (!attempt ||
            (latest && json_get_count(attempt, "restarts") <= json_get_count(latest, "restarts")))
            continue;
        json_decref(latest);
        latest = json_incref(attempt);
        *holder = agent;
    }
    return latest;
}

/* A node that cannot be reached matters only if the result may be there. */
static bool check_reach(const Copies *copies, const QueueEntry *entry, const json_t *attempt,
                        Error *error) {
    for (int i = 0; i < copies->agents.count; i++) {
        const Connection *agent = &copies->agents.connections[i];
        bool may_hold =
            *entry->state ? text_equal(entry->host, agent->host) : !json_has(attempt, "exit");
        if (agent->fault && may_hold)
            return fail(error,
                        "%s: %s\nThe result may be there; when it is back, run 'clusterrun "
                        "fetch %s'",
                        agent->host, agent->why.text, copies->submission->folder);
    }
    return signals_none_caught(error);
}

/* The exit code, and what Slurm has to add to the job's own account; `why` may stay empty. */
static int judge(const QueueEntry *entry, const json_t *attempt, Error *why) {
    static const char *const stops[][2] = {
        {"CANCELLED", "the job was cancelled"},
        {"TIMEOUT", "the job reached its time limit (slurm.time)"},
        {"DEADLINE", "the job reached its deadline"},
        {"PREEMPTED", "Slurm gave the nodes to another job"},
    };
    int code = json_has(attempt, "exit") ? (int)json_get_count(attempt, "exit") : -1;
    if (code >= 0 && code < EXIT_FAILED)
        return code;
    for (size_t i = 0; i < LENGTH(stops); i++) {
        if (text_equal(entry->state, stops[i][0])) {
            error_set(why, "%s%s", stops[i][1], attempt ? "" : " before it began");
            return EXIT_SIGNAL + SIGTERM;
        }
    }
    if (code >= 0)
        return code;
    if (!*entry->state) {
        error_set(why, "the job %s, and Slurm has forgotten it",
                  attempt ? "was cut short"
                          : "never began: it was cancelled, or its node did not see its folder");
        return EXIT_SIGNAL + SIGTERM;
    }
    if (attempt)
        error_set(why, "the job was cut short on %s, and Slurm has it as %s",
                  json_get_text(attempt, "host"), entry->state);
    else
        error_set(why,
                  "the job could not begin on %s, and Slurm has it as %s; see " SUBMISSION_LOG
                  ". If that is empty, the node neither shares the result folder nor got a copy: "
                  "use --out on a shared file system, or set up ssh keys to the nodes",
                  entry->host, entry->state);
    return EXIT_FAILED;
}

static bool finish(Submission *submission, int code, const char *why, Error *error) {
    if (!submission_conclude(submission, code, why, error) ||
        !submission_deliver(submission, true, error))
        return false;
    static const char *const spent[] = {SUBMISSION_PROGRAM, SUBMISSION_INPUTS, SUBMISSION_OUTPUTS};
    for (size_t i = 0; i < LENGTH(spent); i++) {
        AUTO_FREE char *path = submission_path(submission, spent[i]);
        folder_remove(path);
    }
    json_set_count(submission->record, "exit", code);
    return submission_save(submission, error);
}

static bool bring(Submission *submission, Copies *copies, const QueueEntry *entry, Error *error) {
    copies_look(copies, "");
    Connection *holder = NULL;
    json_auto_t *attempt = latest_attempt(copies, &holder);
    bool is_over = entry->is_over || (!*entry->state && json_has(attempt, "exit"));
    /* A program that could not even load has left its complaint in the log. */
    for (int i = 0; !attempt && i < copies->agents.count; i++)
        if (text_equal(copies->agents.connections[i].host, entry->host))
            holder = &copies->agents.connections[i];
    if (!check_reach(copies, entry, attempt, error) ||
        (holder &&
         !copies_bring(copies, holder, is_over ? BRING_ALL : BRING_RESULT_AND_LOGS, error)))
        return false;
    Error why = {""};
    int code = judge(entry, attempt, &why);
    return !is_over || finish(submission, code, *why.text ? why.text : NULL, error);
}

static bool tidy_nodes(Submission *submission, Copies *copies, Error *error) {
    if (copies->agents.count == 0 || !json_has(submission->record, "exit"))
        return true;
    copies_drop(copies);
    return submission_save(submission, error);
}

static bool bring_files_left(const Submission *submission, Error *error) {
    json_auto_t *result =
        json_has(submission->record, "exit") ? result_load(submission->folder, error) : NULL;
    size_t i;
    json_t *run;
    json_array_foreach (json_object_get(result, "runs"), i, run) {
        if (!json_has(run, "files_left"))
            continue;
        Copies copies;
        AUTO_FREE char *home = text_format("%s/runs/%03zu", submission->folder, i + 1);
        copies_connect(&copies, submission, json_object_get(run, "files_left"));
        workspaces_recover(&copies.agents, run, home);
        copies_close(&copies);
        if (!result_save(result, submission->folder, error))
            return false;
    }
    return true;
}

bool collect(Submission *submission, const QueueEntry *entry, Error *error) {
    if (text_equal(entry->state, "PENDING"))
        return true;
    /* A `fetch` may meet a `--wait`. */
    AUTO_FREE char *folder = text_copy(submission->folder);
    AUTO_FREE char *path = submission_path(submission, SUBMISSION_FOLDER);
    int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    submission_free(submission);
    Copies copies = {0};
    bool ok = submission_load(submission, folder, error);
    if (ok)
        copies_connect(&copies, submission, json_object_get(submission->record, "holders"));
    ok = ok && (json_has(submission->record, "exit") || bring(submission, &copies, entry, error)) &&
         tidy_nodes(submission, &copies, error);
    copies_close(&copies);
    ok = ok && bring_files_left(submission, error);
    if (lock >= 0)
        close(lock);
    return ok;
}

bool collect_give_up(Submission *submission, int code, const char *why, Error *error) {
    return finish(submission, code, why, error) &&
           collect(submission, &(QueueEntry){.is_over = true}, error);
}
