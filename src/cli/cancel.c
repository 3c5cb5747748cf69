/* `cancel`: stops a detached or submitted job. */
#include "cli/submit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/table.h"
#include "runner/detach.h"
#include "slurm/collect.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum { ENDING_SECONDS = 10, QUEUE_SECONDS = 60 };

static bool cancel_detached(const char *folder, const Result *result, bool *was_over,
                            Error *error) {
    DetachedJob job = detach_find(folder);
    if (result->launcher && result->status == STATUS_RUNNING &&
        !text_equal(result->launcher, machine_name()))
        return fail(error, "the job runs on %s; cancel it there", result->launcher);
    if (!job.is_detached && result->status == STATUS_RUNNING)
        return fail(error,
                    "the job in %s was neither detached nor submitted; press Ctrl-C where it runs",
                    folder);
    if ((*was_over = !job.is_running))
        return true;
    if (job.pid <= 0 || kill(job.pid, SIGTERM) != 0)
        return fail(error, "cannot stop the job: %s",
                    job.pid > 0 ? strerror(errno) : "its process cannot be seen from here");
    kill(job.pid, SIGCONT);
    for (double end = clock_now() + ENDING_SECONDS; detach_find(folder).is_running;
         clock_sleep(0.02))
        if (clock_now() > end)
            return fail(error, "the job was told to stop, but its process %d is still there",
                        job.pid);
    return true;
}

/* Slurm is asked first, since the job's id may have passed to another. */
static bool cancel_submitted(Submission *submission, bool *was_over, Error *error) {
    QueueEntry entry;
    if ((*was_over = submission->exit != NONE))
        return true;
    if (submission->job == NONE)
        return fail(error, "%s has not reached the queue; stop 'clusterrun submit' instead",
                    submission->folder);
    if (!collect_query(submission, &entry, error))
        return false;
    if ((*was_over = entry.is_over))
        return true;
    if (!queue_cancel(submission->job, error))
        return false;
    Error unused; /* the job is cancelled, and `fetch` says why its result is not home */
    for (double end = clock_now() + QUEUE_SECONDS;
         clock_now() < end && collect_query(submission, &entry, &unused) && !entry.is_over;)
        clock_sleep(0.3);
    if (entry.is_over && collect(submission, &entry, &unused))
        fetch_renew_reports(submission);
    return true;
}

int cli_cancel(const Options *options) {
    if (options->argument_count != 1)
        return cli_refuse(
            options,
            "cancel takes one result folder, such as the one that --detach or submit named");
    Error error;
    AUTO_FREE char *resolved = fetch_resolve_folder(options->arguments[0]);
    const char *folder = resolved ? resolved : options->arguments[0];
    AUTO_RESULT Result result = {0};
    if (!result_load(&result, folder, &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    Submission submission = {0};
    bool is_detached = detach_find(folder).is_detached, was_over = false;
    bool is_submitted = !is_detached && submission_load(&submission, folder, &error);
    bool ok = is_submitted ? cancel_submitted(&submission, &was_over, &error)
                           : cancel_detached(folder, &result, &was_over, &error);
    submission_free(&submission);
    result_free(&result);
    if (!ok || !result_load(&result, folder, &error))
        return console_fail(options->json, is_submitted || is_detached ? EXIT_FAILED : EXIT_REFUSED,
                            &error);
    AUTO_FREE char *quoted = path_for_shell(folder);
    print_safely(console_text_stream(options->json),
                 was_over ? "The job in %s was over already\n"
                          : "Cancelled. To go on later: clusterrun --resume %s\n",
                 quoted);
    if (options->json)
        console_print_result(&result);
    return EXIT_OK;
}
