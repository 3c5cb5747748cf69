#include "slurm/collect.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/gather.h"
#include "result/recovery.h"
#include "slurm/requeued.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A record of release 0.1.0 lacks Slurm's time, as does one made while squeue was silent. It was
 * last saved just after sbatch, though by another clock, so the comment may vouch for the job too.
 */
static bool was_submitted_with(const Submission *submission, const QueueEntry *entry) {
    if (submission->submitted != NONE)
        return entry->submitted == submission->submitted;
    struct stat record;
    AUTO_FREE char *path = submission_path(submission, SUBMISSION_RECORD);
    return !submission->comment || text_equal(entry->comment, submission->comment) ||
           stat(path, &record) != 0 || entry->submitted <= record.st_mtime;
}

bool collect_query(const Submission *submission, QueueEntry *entry, Error *error) {
    *entry = (QueueEntry){.is_over = true};
    if (submission->job == NONE || submission->exit != NONE)
        return true;
    bool answered = queue_query(submission->job, entry, error);
    if (!*entry->state)
        return answered;
    bool is_ours = submission->user == NONE || entry->user == submission->user;
    if (is_ours && !was_submitted_with(submission, entry))
        answered = queue_was_requeued(submission->job, &is_ours, error);
    if (!is_ours)
        *entry = (QueueEntry){.is_over = answered};
    return answered;
}

/* After a requeue there are several. `holder` stays NULL for one made in our own folder. */
static Attempt latest_attempt(Copies *copies, Connection **holder) {
    Attempt latest = submission_attempt(copies->submission);
    FOR_EACH_AGENT (agent, &copies->agents) {
        Attempt attempt = submission_read_attempt(agent->reply.attempt);
        if (attempt.restarts > latest.restarts) {
            latest = attempt;
            *holder = agent;
        }
    }
    return latest;
}

/* A node that cannot be reached matters only if the result may be there. */
static bool check_reach(const Copies *copies, const QueueEntry *entry, const Attempt *attempt,
                        Error *error) {
    FOR_EACH_AGENT (agent, &copies->agents) {
        bool may_hold =
            *entry->state ? text_equal(entry->host, agent->host) : attempt->exit == NONE;
        AUTO_FREE char *folder = path_for_shell(copies->submission->folder);
        if (agent->fault && may_hold)
            return fail(error,
                        "%s: %s\nThe result may be there; when it is back, run 'clusterrun "
                        "fetch %s'",
                        agent->host, agent->why.text, folder);
    }
    return signals_none_caught(error);
}

/* `why` gets what Slurm knows of the job's end beyond its result, and may stay empty. */
static int exit_code(const QueueEntry *entry, const Attempt *attempt, Error *why) {
    static const char *const stops[][2] = {
        {"CANCELLED", "the job was cancelled"},
        {"TIMEOUT", "the job reached its time limit (slurm.time)"},
        {"DEADLINE", "the job reached its deadline"},
        {"PREEMPTED", "Slurm gave the nodes to another job"},
    };
    int code = attempt->exit;
    bool began = attempt->restarts != NONE;
    if (code >= 0 && code < EXIT_FAILED)
        return code;
    for (size_t i = 0; i < LENGTH(stops); i++) {
        if (text_equal(entry->state, stops[i][0])) {
            error_set(why, "%s%s", stops[i][1], began ? "" : " before it began");
            return EXIT_SIGNAL + SIGTERM;
        }
    }
    if (code >= 0)
        return code;
    if (!*entry->state) {
        error_set(why, "the job %s, and Slurm has forgotten it",
                  began ? "was cut short"
                        : "never began: it was cancelled, or its node did not see its folder");
        return EXIT_SIGNAL + SIGTERM;
    }
    if (began)
        error_set(why, "the job was cut short on %s, and Slurm has it as %s", attempt->host,
                  entry->state);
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
    static const char *const unneeded[] = {SUBMISSION_PROGRAM, SUBMISSION_INPUTS,
                                           SUBMISSION_OUTPUTS};
    for (size_t i = 0; i < LENGTH(unneeded); i++) {
        AUTO_FREE char *path = submission_path(submission, unneeded[i]);
        folder_remove(path);
    }
    submission->exit = code;
    return submission_save(submission, error);
}

static bool bring(Submission *submission, Copies *copies, const QueueEntry *entry, Error *error) {
    copies_query(copies, NULL);
    Connection *holder = NULL;
    Attempt attempt = latest_attempt(copies, &holder);
    bool is_over = entry->is_over || (!*entry->state && attempt.exit != NONE);
    /* A program that could not even load has left its complaint in the log. */
    FOR_EACH_AGENT (agent, &copies->agents)
        if (attempt.restarts == NONE && text_equal(agent->host, entry->host))
            holder = agent;
    if (!check_reach(copies, entry, &attempt, error) ||
        (holder &&
         !copies_bring(copies, holder, is_over ? BRING_ALL : BRING_RESULT_AND_LOGS, error)))
        return false;
    Error why = {""};
    submission->restarts = attempt.restarts;
    int code = exit_code(entry, &attempt, &why);
    return !is_over || finish(submission, code, *why.text ? why.text : NULL, error);
}

/* A job's copy of the folder has removed files that were replaced, and ours does so too. */
static bool bring_files_to(Submission *submission, const char *folder, Error *error) {
    AUTO_RESULT Result result = {0};
    int lock = -1;
    bool ok = true;
    if (result_lock(folder, &lock, error) && result_load_locked(&result, folder, error)) {
        json_auto_t *hosts = gather_hosts(&result);
        Copies copies;
        copies_connect(&copies, submission, hosts);
        ok = gather_and_save(&copies.agents, &result, folder, &submission->left, error);
        copies_close(&copies);
    }
    if (lock >= 0)
        close(lock);
    return ok;
}

static bool bring_files_left(Submission *submission, Error *error) {
    json_auto_t *earlier = requeued_folders(submission);
    for (size_t i = 0; i < json_array_size(earlier); i++)
        if (!bring_files_to(submission, json_string_value(json_array_get(earlier, i)), error))
            return false;
    return bring_files_to(submission, submission->folder, error);
}

bool collect(Submission *submission, const QueueEntry *entry, Error *error) {
    if (text_equal(entry->state, "PENDING"))
        return true;
    /* Under a lock and from the saved record, since a `fetch` and a `--wait` may both be here. */
    AUTO_FREE char *folder = text_copy(submission->folder);
    AUTO_FREE char *path = submission_path(submission, SUBMISSION_FOLDER);
    int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    submission_free(submission);
    Copies copies = {0};
    bool ok = submission_load(submission, folder, error);
    if (ok)
        copies_connect(&copies, submission, submission->holders);
    ok = ok && (submission->exit != NONE || bring(submission, &copies, entry, error));
    if (ok && submission->exit != NONE && copies.agents.count > 0) {
        ok = requeued_bring(&copies, error);
        if (ok)
            copies_drop(&copies);
        ok = ok && submission_save(submission, error);
    }
    copies_close(&copies);
    ok = ok && (submission->exit == NONE || bring_files_left(submission, error));
    if (lock >= 0)
        close(lock);
    return ok;
}

bool collect_give_up(Submission *submission, int code, const char *why, Error *error) {
    return finish(submission, code, why, error) &&
           collect(submission, &(QueueEntry){.is_over = true}, error);
}
