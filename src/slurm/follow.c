#include "slurm/follow.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "result/result.h"
#include "slurm/copies.h"

#include <ctype.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Submission *submission;
    QueueEntry entry;
    char *last_state; /* the last line about the job's state */
    Copies copies;    /* to the node that writes the log, if it does not share the folder */
    size_t log_shown;
    int signal;  /* for which the job was cancelled */
    int failure; /* the exit code, should following fail */
} Follower;

char *follow_state_text(const Submission *submission, const QueueEntry *entry) {
    char *text = text_format("Job %lld is ", submission_job(submission));
    bool pending = text_equal(entry->state, "PENDING");
    for (const char *c = pending ? "queued" : entry->state; *c; c++)
        text_append(&text, "%c", tolower((unsigned char)*c));
    if (pending && !text_equal(entry->reason, "None"))
        text_append(&text, " (%s)", entry->reason);
    else if (!pending && *entry->host)
        text_append(&text, ", with %s as its first node", entry->host);
    if (queue_obstacle(entry))
        text_append(&text, ": %s. It stays in the queue; 'scancel %lld' gives it up",
                    queue_obstacle(entry), submission_job(submission));
    return text;
}

static void show_state(Follower *follower, const char *text) {
    if (text_equal(text, follower->last_state))
        return;
    AUTO_FREE char *safe = text_for_terminal(text);
    fprintf(stderr, "%s\n", safe);
    free(follower->last_state);
    follower->last_state = text_copy(text);
}

static void show_log(Follower *follower) {
    AUTO_FREE char *path = submission_path(follower->submission, SUBMISSION_LOG);
    log_follow(path, &follower->log_shown);
}

/* One login lasts the whole job, since each new one would disturb the measurement. */
static void follow_log(Follower *follower) {
    const char *host = follower->entry.host;
    Copies *copies = &follower->copies;
    if (!text_equal(follower->entry.state, "RUNNING"))
        return;
    if (json_object_get(follower->submission->holders, host)) {
        if (copies->agents.count == 0 || !text_equal(copies->agents.connections->host, host)) {
            json_auto_t *hosts = json_pack("{sn}", host);
            copies_close(copies);
            copies_connect(copies, follower->submission, hosts);
        }
        Error unused; /* the whole log is fetched when the job ends */
        copies_bring(copies, copies->agents.connections, BRING_LOG, &unused);
    }
    show_log(follower);
}

static void pause_for(Follower *follower, double seconds) {
    for (double end = clock_now() + seconds; clock_now() < end && !signals_caught();)
        agents_pump(&follower->copies.agents);
}

/* A lost terminal is no reason to end a batch job, and a second signal means not to wait.
 * The first comes back when the time to clean up has passed. */
static bool take_signal(Follower *follower, bool ours, Error *error) {
    const Submission *submission = follower->submission;
    AUTO_FREE char *folder = path_for_shell(submission->folder);
    if (!ours || follower->signal || signals_caught() == SIGHUP)
        return fail(error, "no longer following job %lld; 'clusterrun fetch %s' brings its result",
                    submission_job(submission), folder);
    fprintf(stderr, "Cancelling job %lld\n", submission_job(submission));
    /* The id may have passed to another job while we were suspended. */
    if (!collect_query(submission, &follower->entry, error) ||
        (!follower->entry.is_over && !queue_cancel(submission_job(submission), error)))
        return fail(error,
                    "%s\nJob %lld may go on; 'scancel %lld' ends it, and 'clusterrun fetch %s' "
                    "brings its result",
                    error->text, submission_job(submission), submission_job(submission), folder);
    follower->signal = signals_caught();
    signals_postpone();
    copies_close(&follower->copies);
    return true;
}

static bool follow(Follower *follower, bool ours, Error *error) {
    Submission *submission = follower->submission;
    for (double pause = 0.2;; pause = fmin(pause * 1.1, 5)) {
        if (signals_caught()) {
            if (!take_signal(follower, ours, error))
                return false;
            pause = 0.2;
        }
        bool answered = collect_query(submission, &follower->entry, error);
        if (follower->entry.is_over && !signals_caught()) {
            copies_close(&follower->copies);
            return collect(submission, &follower->entry, error);
        }
        if (!follower->signal && queue_can_never_start(submission->job, &follower->entry, error)) {
            follower->failure = EXIT_REFUSED;
            return false;
        }
        AUTO_FREE char *text = answered ? follow_state_text(submission, &follower->entry)
                                        : text_format("Still waiting, though %s", error->text);
        if (!follower->entry.is_over && !text_equal(follower->entry.state, "COMPLETING"))
            show_state(follower, text);
        if (!answered) /* the job can finish without its controller */
            collect(submission, &follower->entry, error);
        follow_log(follower);
        pause_for(follower, pause);
    }
}

bool follow_job(Submission *submission, bool ours, int *cancelled_for, int *failure, Error *error) {
    Follower follower = {.submission = submission,
                         .log_shown = (size_t)submission->log_start,
                         .failure = EXIT_FAILED};
    bool ok = follow(&follower, ours, error);
    AUTO_FREE char *folder = path_for_shell(submission->folder);
    if (!ok && follower.signal && signals_caught())
        error_set(error, "job %lld is cancelled; 'clusterrun fetch --wait %s' brings its result",
                  submission_job(submission), folder);
    copies_close(&follower.copies);
    free(follower.last_state);
    show_log(&follower);
    *cancelled_for = follower.signal;
    *failure = follower.failure;
    return ok;
}
