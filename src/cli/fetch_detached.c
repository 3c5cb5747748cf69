/* `fetch`, for a job that was detached. */
#include "cli/submit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/gather.h"
#include "runner/detach.h"

/* Ctrl-C ends only the following. */
static bool follow(const char *folder, Error *error) {
    AUTO_FREE char *log = path_absolute(folder, DETACHED_LOG), *quoted = path_for_shell(folder);
    size_t shown = 0;
    for (bool is_running = true; is_running; clock_sleep(is_running ? 0.1 : 0)) {
        if (signals_caught())
            return fail(
                error,
                "no longer following the job, which goes on; 'clusterrun cancel %s' stops it",
                quoted);
        is_running = detach_find(folder).is_running;
        log_follow(log, &shown);
    }
    return true;
}

/* A job whose result is not running is either tidying up, or waiting to be resumed. */
static bool ends_soon(const char *folder) {
    for (double end = clock_now() + 2; detach_find(folder).is_running; clock_sleep(0.02))
        if (clock_now() > end || signals_caught())
            return false;
    return true;
}

static int show_running(const Options *options, const Result *result, const char *folder) {
    bool is_waiting = result->runs.count == 0 || result->status != STATUS_RUNNING;
    json_auto_t *document = result_json(result);
    json_set_text(document, "folder", folder);
    fetch_print_progress(options,
                         is_waiting ? "The job is waiting for cores or GPUs that others hold"
                                    : "The job is running",
                         result, folder, document);
    return EXIT_OK;
}

int fetch_detached(const Options *options, const char *folder) {
    Error error;
    DetachedJob job = detach_find(folder);
    bool follows = job.is_running && options->wait;
    AUTO_RESULT Result result = {0};
    if ((follows && !follow(folder, &error)) || !result_load(&result, folder, &error))
        return console_fail(options->json, EXIT_FAILED, &error);
    /* Another machine's lock on a shared folder may not show here. */
    if (result.status == STATUS_RUNNING && options->wait)
        return cli_refuse(options, "the job runs on %s; follow it there",
                          result.launcher ? result.launcher : "another machine");
    if (result.status == STATUS_RUNNING || !ends_soon(folder))
        return show_running(options, &result, folder);
    json_auto_t *holders = gather_hosts(&result);
    Options for_files = *options;
    for_files.json = NULL;
    bool is_home =
        json_object_size(holders) == 0 || fetch_files(&for_files, folder, stderr) == EXIT_OK;
    result_free(&result);
    if (!result_load(&result, folder, &error))
        return console_fail(options->json, EXIT_FAILED, &error);
    fetch_print_ending(options, "The job", &result, folder, follows);
    job = detach_find(folder);
    return job.exit == NONE || (!is_home && job.exit < EXIT_FAILED) ? EXIT_FAILED : job.exit;
}
