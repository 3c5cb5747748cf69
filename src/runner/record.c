#include "runner/record.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/gather.h"
#include "plan/resume.h"
#include "report/findings.h"
#include "report/page.h"
#include "report/pictures.h"
#include "report/table.h"
#include "report/words.h"
#include "result/folder.h"
#include "result/recovery.h"
#include "result/study.h"
#include "runner/display.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void record_free(Record *record) {
    if (record->lock >= 0)
        close(record->lock);
    result_free(&record->result);
    json_decref(record->varied);
    fingerprints_free(&record->files);
    if (record->attachment.input.kept)
        fclose(record->attachment.input.kept);
    free(record->folder);
}

static bool take_folder(Record *record, const Job *job, Error *error) {
    const RecordOptions *options = &record->options;
    const Detachment *early =
        options->detachment && options->detachment->folder ? options->detachment : NULL;
    record->folder = early             ? text_copy(early->folder)
                     : options->resume ? text_copy(options->resume)
                     : record->is_kept
                         ? result_folder_create(options->out, job->name, job->as_run, error)
                         : result_folder_create_unsaved(job->name, job->as_run, error);
    if (!record->folder || (!early && !result_lock(record->folder, &record->lock, error)))
        return false;
    if (!options->resume)
        return true;
    AUTO_RESULT Result earlier = {0};
    bool is_extended;
    if (!result_load_locked(&earlier, record->folder, error))
        return false;
    if (earlier.launcher && earlier.status == STATUS_INTERRUPTED)
        print_safely(stderr, "%s was interrupted: its launcher had gone\n", record->folder);
    return ((options->is_batch || resume_check_bench(&record->result, &earlier, error)) &&
            resume_merge(&record->result, &earlier, record->folder, &is_extended, error) &&
            fingerprints_match(&record->result, record->files, &earlier, error) &&
            (!is_extended ||
             result_folder_extend(record->folder, &record->result, &earlier, job->as_run, error)) &&
            resume_keep_files(&record->result, &earlier, record->folder, error)) ||
           fail_within(error, "cannot resume %s", record->folder);
}

static bool attach(Record *record, Error *error) {
    const RecordOptions *options = &record->options;
    record->is_kept = !options->attached || options->out || !record_is_one_launch(record);
    record->echo = (Echo){.tags = options->tag, .uses_stdout = options->attached && !options->json};
    record->attachment.on_terminal = isatty(STDOUT_FILENO);
    record->attachment.keeps_log = record->is_kept;
    return !options->attached || record_is_one_launch(record) ||
           (record->attachment.input.kept = tmpfile()) ||
           fail(error, "cannot make a temporary file: %s", strerror(errno));
}

bool record_open(Record *record, RecordOptions options, const Job *job, const Node *nodes,
                 int node_count, Runs runs, Error *error) {
    *record = (Record){.options = options,
                       .result = result_create(job->name, nodes, node_count, runs),
                       .varied = words_varied_keys(runs),
                       .job_folder = job->folder,
                       .lock = -1};
    record->result.bench = json_incref(job->bench);
    text_set(&record->result.launcher, machine_name());
    record->files = fingerprints_take(&record->result, job);
    if (!attach(record, error) || !take_folder(record, job, error) ||
        !journal_begin(&record->journal, &record->result, record->folder, error) ||
        !detach_or_stay(options.detachment, &record->result, record->folder, error)) {
        record_free(record);
        return false;
    }
    if (options.detachment) /* it has printed its one document */
        record->options.json = false;
    display_skipped_runs(record);
    return true;
}

/* Says why a save failed, unless the one before it failed too. */
static bool note_saving(Record *record, bool saved, const Error *error) {
    if (!saved && !record->unsaved)
        print_safely(stderr, "clusterrun: %s\n", error->text);
    record->unsaved = !saved;
    return saved;
}

static bool save_run(void *opaque) {
    const OpenRun *open = opaque;
    Record *record = open->record;
    Error error;
    bool saved = journal_add(&record->journal, &record->result, open->active.files.index,
                             record->files.dropped, record->folder, &error);
    json_object_clear(record->files.dropped);
    return note_saving(record, saved, &error);
}

void record_bring_files(Record *record, Agents *agents) {
    Error error;
    json_auto_t *hosts = gather_hosts(&record->result);
    if (json_object_size(hosts) == 0)
        return;
    if (!gather_result(agents, &record->result, record->folder, &error))
        print_safely(stderr, "warning: %s\n", error.text);
    note_saving(record, journal_begin(&record->journal, &record->result, record->folder, &error),
                &error);
}

static Run *next_queued(Record *record) {
    for (; record->first_queued < record->result.runs.count; record->first_queued++)
        if (record->result.runs.items[record->first_queued].status == STATUS_QUEUED)
            return &record->result.runs.items[record->first_queued];
    return NULL;
}

void record_stop(Record *record, const Error *why) {
    if (!next_queued(record))
        return;
    text_set(&record->result.error, why->text);
    print_safely(stderr, "clusterrun: %s\n", why->text);
}

bool record_begin(Record *record, int index, OpenRun *open) {
    Run *run = &record->result.runs.items[index];
    Error error;
    if (!fingerprints_check_before(&record->files, run, &error)) {
        if (!record->result.error)
            record_stop(record, &error);
        return false;
    }
    bool is_alone = open == &record->open;
    Attachment *attachment = is_alone ? &record->attachment : &open->attachment;
    run->status = STATUS_RUNNING;
    *open = (OpenRun){.record = record, .attachment = record->attachment, .began = clock_now()};
    open->active =
        (ActiveRun){.run = run,
                    .folder = result_folder_of_run(record->folder, &record->result, index),
                    .outputs_in_folder = record_is_sweep(record),
                    .is_metered = is_alone,
                    .log_path = text_format("%s/logs/%03d.log", record->folder, index + 1),
                    .files = {run, record->folder, index},
                    .job_folder = record->job_folder,
                    .attachment = record->options.attached ? attachment : NULL,
                    .on_output = display_output,
                    .on_progress = is_alone ? display_progress : NULL,
                    .save = save_run,
                    .context = open};
    return true;
}

bool record_begin_next(Record *record) {
    record->has_echoed = false;
    record->progress = (Progress){0};
    return next_queued(record) && record_begin(record, record->first_queued, &record->open);
}

static void close_run(OpenRun *open) {
    if (record_is_sweep(open->record))
        rmdir(open->active.folder); /* if the run wrote nothing */
    text_set(&open->active.folder, NULL);
    text_set(&open->active.log_path, NULL);
    open->active.run = NULL;
}

bool record_queue_again(OpenRun *open, const Run *planned, const char *lost_host) {
    Record *record = open->record;
    RunFiles files = open->active.files;
    Run again = run_copy(planned);
    Error error;
    if (!resume_keep_run_files(&again, files, &error)) {
        run_warn(files.run, "%s", error.text);
        run_free(&again);
        return false;
    }
    text_set(&again.checkpoint, files.run->checkpoint);
    run_note(&again, "it was tried again, since %s was lost", lost_host);
    run_free(files.run);
    *files.run = again;
    close_run(open);
    if (files.index < record->first_queued)
        record->first_queued = files.index;
    save_run(open);
    display_retry(record, files.run, lost_host);
    return true;
}

void record_end(OpenRun *open) {
    Record *record = open->record;
    Run *run = open->active.run;
    run->phases.total = clock_now() - open->began;
    close_run(open);
    record->ended++;
    progress_clear(&record->progress);
    record->standing_due = fmin(record->standing_due, clock_now() + 1);
    echo_end_line(&record->echo);
    pictures_drop_spare_frames(record->result.runs, run);
    fingerprints_check_after(&record->files, run);
    if (record_is_sweep(record)) /* a single run is saved in a moment, by record_close() */
        save_run(open);
    display_run_end(record, run);
}

static void save_all(Record *record) {
    Error error;
    note_saving(record, result_save(&record->result, record->folder, &error), &error);
    if (!record->unsaved)
        gather_finish(&record->result, record->folder);
    /* The result is safe without its reports, so a failure there does not change the exit code. */
    if (!record->unsaved && !page_save_result(&record->result, record->folder, &error))
        print_safely(stderr, "clusterrun: %s\n", error.text);
}

int record_close(Record *record) {
    int code = result_conclude(&record->result, signals_caught());
    if (signals_caught()) /* its deadline may end us at any step from here on */
        detach_leave_code(record->options.detachment, code);
    standing_remove(record->folder);
    fingerprints_drop_written(&record->files);
    study_complete(&record->result);
    record->result.findings = findings_of(&record->result);
    json_auto_t *holders = gather_hosts(&record->result);
    const bool has_files_left = json_object_size(holders) > 0;
    if (record->is_kept || has_files_left || record->result.runs.items[0].files)
        save_all(record);
    else
        folder_remove(record->folder);
    display_result(record, next_queued(record) != NULL, has_files_left);
    if (code == EXIT_FAILED && !record->is_kept && record->attachment.exit_code > 0)
        code = record->attachment.exit_code; /* as under mpirun */
    else if (record->unsaved && code < EXIT_FAILED)
        code = EXIT_FAILED;
    record_free(record);
    return code;
}
