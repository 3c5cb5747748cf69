/* `fetch`, for a submitted job; other kinds go on to fetch_detached.c and fetch_files.c. */
#include "cli/submit.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "report/page.h"
#include "report/progress.h"
#include "report/summary.h"
#include "report/table.h"
#include "runner/detach.h"
#include "slurm/follow.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

json_t *fetch_json(const Submission *submission) {
    Error error;
    AUTO_RESULT Result result = {0};
    if (!result_load(&result, submission->folder, &error)) /* only the error is printed */
        result =
            (Result){.format = NONE, .error = text_copy(error.text), .stored.absent = UINT64_MAX};
    AUTO_FREE char *folder = path_absolute(NULL, submission->folder);
    result.slurm.job = submission_job(submission);
    text_set(&result.slurm.folder, folder);
    return result_json(&result);
}

/* Those made on the node name its copies of the files, and it may have no gnuplot. */
void fetch_renew_reports(const Submission *submission) {
    Error error;
    AUTO_RESULT Result result = {0};
    if (submission->exit != NONE && result_load(&result, submission->folder, &error) &&
        result.runs.count > 0 && !page_save_result(&result, submission->folder, &error))
        print_safely(stderr, "clusterrun: %s\n", error.text);
}

void fetch_print_ending(const Options *options, const char *job, const Result *result,
                        const char *folder, bool log_was_shown) {
    standing_remove(folder); /* of a job that was killed, or a copy from its node */
    FILE *stream = console_text_stream(options->json);
    for (int i = 0; i < result->runs.count && !log_was_shown; i++)
        if (result->runs.items[i].reason)
            print_safely(stderr, "clusterrun: run %d: %s\n", i + 1, result->runs.items[i].reason);
    if (result->error)
        print_safely(stderr, "clusterrun: %c%s: %s\n", tolower(*job), job + 1, result->error);
    print_safely(stream, "%s is over: %s\n\n", job, label_word(STATUS_WORDS, result->status).text);
    if (result->runs.count > 0) {
        summary_print(stream, result, true);
        fputc('\n', stream);
    }
    print_safely(stream, "Saved in %s\n", folder);
    if (options->json)
        console_print_result(result);
}

static int show_result(const Options *options, const Submission *submission, bool log_was_shown) {
    Error error;
    AUTO_RESULT Result result = {0};
    if (!result_load(&result, submission->folder, &error))
        return console_fail(options->json, EXIT_FAILED, &error);
    if (*submission->left.text)
        print_safely(stderr, "clusterrun: %s\n", submission->left.text);
    AUTO_FREE char *job = text_format("Job %lld", submission_job(submission));
    fetch_print_ending(options, job, &result, submission->folder, log_was_shown);
    return submission->exit == EXIT_OK && *submission->left.text ? EXIT_FAILED : submission->exit;
}

void fetch_print_progress(const Options *options, const char *state, const Result *result,
                          const char *folder, json_t *document) {
    FILE *stream = console_text_stream(options->json);
    int done = 0;
    FOR_EACH (run, result->runs)
        done += run->status != STATUS_QUEUED && run->status != STATUS_RUNNING;
    print_safely(stream, "%s", state);
    if (result->runs.count > 1)
        fprintf(stream, "; %d of %d runs are done", done, result->runs.count);
    fputc('\n', stream);
    Standing standing;
    if (result->status == STATUS_RUNNING && standing_load(&standing, folder)) {
        AUTO_FREE char *words = standing_words(&standing);
        print_safely(stream, "Now at %s\n", words);
        json_object_set_new(document, "progress", schema_save(&standing_schema, &standing));
        schema_free(&standing_schema, &standing);
    }
    if (options->json)
        console_print_json(document);
}

static int show_progress(const Options *options, const Submission *submission,
                         const QueueEntry *entry) {
    Error error;
    if (queue_can_never_start(submission->job, entry, &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    AUTO_RESULT Result result = {0};
    result_load(&result, submission->folder, &error);
    AUTO_FREE char *state = follow_state_text(submission, entry);
    json_auto_t *document = fetch_json(submission);
    fetch_print_progress(options, state, &result, submission->folder, document);
    return EXIT_OK;
}

static int fetch_once(const Options *options, Submission *submission) {
    QueueEntry entry;
    Error slurm_error, error;
    bool answered = collect_query(submission, &entry, &slurm_error);
    bool was_home = submission->exit != NONE;
    if (!collect(submission, &entry, &error))
        return console_fail(options->json, EXIT_FAILED, &error);
    if (!was_home)
        fetch_renew_reports(submission);
    return submission->exit != NONE ? show_result(options, submission, false)
           : answered               ? show_progress(options, submission, &entry)
                                    : console_fail(options->json, EXIT_FAILED, &slurm_error);
}

int fetch_job(const Options *options, Submission *submission, bool ours) {
    if (!options->wait || submission->exit != NONE)
        return fetch_once(options, submission);
    Error error;
    int cancelled_for, failure;
    bool ok = follow_job(submission, ours, &cancelled_for, &failure, &error);
    fetch_renew_reports(submission);
    int code =
        ok ? show_result(options, submission, true) : console_fail(options->json, failure, &error);
    return cancelled_for ? EXIT_SIGNAL + cancelled_for : code;
}

static bool is_plain_result(const char *folder) {
    AUTO_FREE char *result = path_absolute(folder, RESULT_FILE);
    AUTO_FREE char *submission = path_absolute(folder, SUBMISSION_FOLDER);
    return path_exists(result) && !path_exists(submission);
}

char *fetch_resolve_folder(const char *argument) {
    char *folder = realpath(argument, NULL);
    if (folder && text_ends_with(folder, "/" RESULT_FILE))
        *strrchr(folder, '/') = '\0';
    return folder;
}

int cli_fetch(const Options *options) {
    Submission submission = {0};
    Error error;
    signals_catch();
    if (options->argument_count != 1)
        return cli_refuse(
            options,
            "fetch takes one result folder, such as the one that 'clusterrun submit' named");
    AUTO_FREE char *folder = fetch_resolve_folder(options->arguments[0]);
    if (folder && detach_find(folder).is_detached)
        return fetch_detached(options, folder);
    if (folder && is_plain_result(folder))
        return fetch_files(options, folder, console_text_stream(options->json));
    bool ok = submission_load(&submission, folder ? folder : options->arguments[0], &error);
    if (ok && submission.job == NONE && submission.exit == NONE)
        ok = fail(&error,
                  "%s has not reached the queue; wait for 'clusterrun submit' or, if that was "
                  "killed, use 'clusterrun submit --resume'",
                  folder);
    int code = ok ? fetch_job(options, &submission, false)
                  : console_fail(options->json, EXIT_REFUSED, &error);
    submission_free(&submission);
    return code;
}
