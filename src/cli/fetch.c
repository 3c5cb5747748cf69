#include "cli/submit.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/follow.h"
#include "report/page.h"
#include "report/summary.h"
#include "report/table.h"
#include "slurm/collect.h"

#include <stdlib.h>
#include <string.h>

void fetch_print_json(const Submission *submission) {
    Error error;
    json_auto_t *result = result_load(submission->folder, &error);
    result = result ? result : json_pack("{so}", "error", json_text(error.text));
    AUTO_FREE char *folder = path_absolute(NULL, submission->folder);
    json_object_set_new(
        result, "slurm",
        json_pack("{sI so}", "job", submission_job(submission), "folder", json_text(folder)));
    cli_print_json(result);
}

/* Those made on the node name its copies of the files, and it may have no gnuplot. */
static void renew_reports(const Submission *submission) {
    Error error;
    json_auto_t *result = result_load(submission->folder, &error);
    if (!json_has(submission->record, "exit") || !json_array_size(json_object_get(result, "runs")))
        return;
    json_auto_t *results = json_pack("{sO}", json_get_text(result, "name"), result);
    if (!page_save_all(results, submission->folder, &error))
        print_safely(stderr, "clusterrun: %s\n", error.text);
}

static int show_result(const Options *options, const Submission *submission, bool log_was_shown) {
    Error error;
    json_auto_t *result = result_load(submission->folder, &error);
    if (!result)
        return cli_fail(options, EXIT_FAILED, &error);
    FILE *stream = cli_text_stream(options);
    size_t i;
    json_t *run, *runs = json_object_get(result, "runs");
    json_array_foreach (log_was_shown ? NULL : runs, i, run)
        if (json_has(run, "reason"))
            print_safely(stderr, "clusterrun: run %zu: %s\n", i + 1, json_get_text(run, "reason"));
    if (json_has(result, "error"))
        print_safely(stderr, "clusterrun: job %lld: %s\n", submission_job(submission),
                     json_get_text(result, "error"));
    print_safely(stream, "Job %lld is over: %s\n\n", submission_job(submission),
                 json_get_text(result, "status"));
    if (json_array_size(runs) > 0) {
        summary_print(stream, result);
        fputc('\n', stream);
    }
    print_safely(stream, "Saved in %s\n", submission->folder);
    if (options->json)
        cli_print_json(result);
    return (int)json_get_count(submission->record, "exit");
}

static int show_progress(const Options *options, const Submission *submission,
                         const QueueEntry *entry) {
    Error error;
    if (queue_is_hopeless(entry, &error)) {
        error_set(&error, "%s, and run 'scancel %lld'", error.text, submission_job(submission));
        return cli_fail(options, EXIT_REFUSED, &error);
    }
    json_auto_t *result = result_load(submission->folder, &error);
    json_t *runs = json_object_get(result, "runs"), *run;
    size_t i, done = 0;
    json_array_foreach (runs, i, run)
        done += !json_says(run, "status", "queued") && !json_says(run, "status", "running");
    AUTO_FREE char *text = follow_standing(submission, entry);
    if (json_array_size(runs) > 1)
        text_append(&text, "; %zu of %zu runs are done", done, json_array_size(runs));
    print_safely(cli_text_stream(options), "%s\n", text);
    if (options->json)
        fetch_print_json(submission);
    return EXIT_OK;
}

static int fetch_once(const Options *options, Submission *submission) {
    QueueEntry entry;
    Error silence, error;
    bool answered = collect_look(submission, &entry, &silence);
    bool was_home = json_has(submission->record, "exit");
    if (!collect(submission, &entry, &error))
        return cli_fail(options, EXIT_FAILED, &error);
    if (!was_home)
        renew_reports(submission);
    return json_has(submission->record, "exit") ? show_result(options, submission, false)
           : answered                           ? show_progress(options, submission, &entry)
                                                : cli_fail(options, EXIT_FAILED, &silence);
}

int fetch_job(const Options *options, Submission *submission, bool ours) {
    if (!options->wait || json_has(submission->record, "exit"))
        return fetch_once(options, submission);
    Error error;
    int cancelled_for;
    bool ok = follow_job(submission, ours, &cancelled_for, &error);
    renew_reports(submission);
    int code = ok ? show_result(options, submission, true) : cli_fail(options, EXIT_FAILED, &error);
    return cancelled_for ? EXIT_SIGNAL + cancelled_for : code;
}

int cli_fetch(const Options *options) {
    Submission submission = {0};
    Error error;
    signals_catch();
    bool ok = options->argument_count == 1 ||
              fail(&error, "fetch takes one result folder: the one that 'clusterrun submit' named");
    /* results/NAME-latest may move on to another job while we wait. */
    AUTO_FREE char *folder = ok ? realpath(options->arguments[0], NULL) : NULL;
    if (folder && text_ends_with(folder, "/result.json"))
        *strrchr(folder, '/') = '\0';
    ok = ok && submission_load(&submission, folder ? folder : options->arguments[0], &error);
    if (ok && !json_has(submission.record, "job") && !json_has(submission.record, "exit"))
        ok = fail(&error,
                  "%s has not reached the queue; wait for 'clusterrun submit' or, if that was "
                  "killed, use 'clusterrun submit --resume'",
                  folder);
    int code =
        ok ? fetch_job(options, &submission, false) : cli_fail(options, EXIT_REFUSED, &error);
    submission_free(&submission);
    return code;
}
