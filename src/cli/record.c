#include "cli/record.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/signals.h"
#include "base/text.h"
#include "plan/fingerprints.h"
#include "plan/resume.h"
#include "report/findings.h"
#include "report/page.h"
#include "report/summary.h"
#include "report/table.h"
#include "report/words.h"
#include "result/folder.h"
#include "result/study.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

bool record_check_options(const Options *options, Error *error) {
    if (options->out && options->resume)
        return fail(error, "--resume goes on in its own folder; leave out --out");
    return !options->out || result_folder_is_free(options->out, error);
}

static bool is_sweep(const Record *record) {
    return json_array_size(record->runs) > 1;
}

/* "[2/6] ranks=2: ", or nothing for a single run. */
static char *run_label(const Record *record, size_t index) {
    if (!is_sweep(record))
        return text_copy("");
    AUTO_FREE char *keys = words_for_keys(
        json_object_get(json_array_get(record->runs, index), "settings"), record->varied);
    return text_format("[%zu/%zu] %s: ", index + 1, json_array_size(record->runs), keys);
}

static void record_free(Record *record) {
    if (record->lock >= 0)
        close(record->lock);
    json_decref(record->result);
    json_decref(record->varied);
    json_decref(record->files);
    free(record->folder);
    free(record->run_folder);
}

static bool take_folder(Record *record, const Job *job, Error *error) {
    const Options *options = record->options;
    record->folder = options->resume
                         ? text_copy(options->resume)
                         : result_folder_create(options->out, job->name, job->as_run, error);
    if (!record->folder)
        return false;
    record->lock = open(record->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (record->lock >= 0 && flock(record->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail(error, "%s is in use by a job that is still running", record->folder);
    if (!options->resume)
        return true;
    json_auto_t *earlier = result_load(record->folder, error);
    return earlier && ((resume_merge(record->result, earlier, error) &&
                        fingerprints_match(record->result, record->files, earlier, error)) ||
                       fail_within(error, "cannot resume %s", record->folder));
}

bool record_open(Record *record, const Options *options, const Job *job, const Node *nodes,
                 int node_count, json_t *runs, Error *error) {
    *record = (Record){.options = options,
                       .result = result_create(job->name, nodes, node_count, runs),
                       .runs = runs,
                       .varied = words_varied_keys(runs),
                       .lock = -1};
    record->files = fingerprints_take(record->result);
    if (!take_folder(record, job, error) || !result_save(record->result, record->folder, error)) {
        record_free(record);
        return false;
    }
    size_t i;
    json_t *run;
    json_array_foreach (runs, i, run) {
        if (!json_says(run, "status", "skipped"))
            continue;
        AUTO_FREE char *label = run_label(record, i);
        print_safely(stderr, "%swill be skipped: %s\n", label, json_get_text(run, "reason"));
    }
    return true;
}

void record_save(void *opaque) {
    Record *record = opaque;
    Error error;
    bool saved = result_save(record->result, record->folder, &error);
    if (!saved && !record->unsaved)
        print_safely(stderr, "clusterrun: %s\n", error.text);
    record->unsaved = !saved;
}

json_t *record_begin_run(Record *record) {
    json_t *run;
    while ((run = json_array_get(record->runs, record->current)) &&
           !json_says(run, "status", "queued"))
        record->current++;
    if (!run)
        return NULL;
    json_set_text(run, "status", "running");
    free(record->run_folder);
    record->run_folder = result_folder_of_run(record->folder, record->result, record->current);
    return run;
}

void record_progress(void *opaque, double fraction) {
    Record *record = opaque;
    AUTO_FREE char *label = is_sweep(record) ? text_format("run %zu of %zu ", record->current + 1,
                                                           json_array_size(record->runs))
                                             : text_copy("");
    progress_show(&record->progress, label, fraction);
}

void record_end_run(Record *record) {
    progress_clear(&record->progress);
    fingerprints_drop_written(record->result, record->files);
    const json_t *run = json_array_get(record->runs, record->current);
    AUTO_FREE char *label = run_label(record, record->current);
    if (json_has(run, "reason"))
        print_safely(stderr, "clusterrun: %s%s%s\n", label,
                     json_says(run, "status", "wrong") ? "wrong answer: " : "",
                     json_get_text(run, "reason"));
    else if (is_sweep(record))
        print_safely(stderr, "%s%s\n", label,
                     label_seconds(json_get_real(json_object_get(run, "seconds"), "median")).text);
    if (record->current + 1 < json_array_size(record->runs))
        record_save(record);
}

/* The result is safe without them, so a failure here does not change the exit code. */
static void save_reports(const Record *record) {
    Error error;
    json_auto_t *results = json_pack("{sO}", json_get_text(record->result, "name"), record->result);
    if (!record->unsaved && !page_save_all(results, record->folder, &error))
        print_safely(stderr, "clusterrun: %s\n", error.text);
}

static bool has_queued_runs(const Record *record) {
    for (size_t i = 0; i < json_array_size(record->runs); i++)
        if (json_says(json_array_get(record->runs, i), "status", "queued"))
            return true;
    return false;
}

int record_close(Record *record) {
    int code = result_conclude(record->result, signals_caught());
    study_complete(record->result);
    json_object_set_new(record->result, "findings", findings_of(record->result));
    record_save(record);
    save_reports(record);
    if (is_sweep(record))
        fputc('\n', stderr);
    FILE *stream = cli_text_stream(record->options);
    summary_print(stream, record->result);
    if (!record->unsaved)
        print_safely(stream, "\nSaved in %s\n", record->folder);
    if (!record->unsaved && (signals_caught() || has_queued_runs(record))) {
        AUTO_FREE char *folder = text_for_shell(record->folder);
        print_safely(stream, "To go on, run the same command with --resume %s, and no --out\n",
                     folder);
    }
    if (record->options->json)
        cli_print_json(record->result);
    bool unsaved = record->unsaved;
    record_free(record);
    return unsaved && code < EXIT_FAILED ? EXIT_FAILED : code;
}
