#include "runner/record.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/deliver.h"
#include "launch/gather.h"
#include "plan/resume.h"
#include "report/card.h"
#include "report/console.h"
#include "report/findings.h"
#include "report/page.h"
#include "report/pictures.h"
#include "report/summary.h"
#include "report/table.h"
#include "report/words.h"
#include "result/folder.h"
#include "result/recovery.h"
#include "result/study.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_sweep(const Record *record) {
    return record->result.runs.count > 1;
}

static bool is_one_launch(const Record *record) {
    const Settings *settings = &record->result.runs.items[0].settings;
    return !is_sweep(record) && settings->warmup + settings->repeat == 1;
}

static char *words_for_run(const Record *record, const Run *run) {
    char *title = record->result.bench ? bench_title_of(run) : NULL;
    return title ? title : words_for_keys(&run->settings, record->varied);
}

/* "[2/6] ranks=2: ", or nothing for a single run. */
static char *run_label(const Record *record, const Run *run) {
    if (!is_sweep(record))
        return text_copy("");
    Runs runs = record->result.runs;
    AUTO_FREE char *keys = words_for_run(record, run);
    return text_format("[%td/%d] %s: ", run - runs.items + 1, runs.count, keys);
}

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
    record->is_kept = !options->attached || options->out || !is_one_launch(record);
    record->echo = (Echo){.tags = options->tag, .uses_stdout = options->attached && !options->json};
    record->attachment.on_terminal = isatty(STDOUT_FILENO);
    record->attachment.keeps_log = record->is_kept;
    return !options->attached || is_one_launch(record) ||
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
    FOR_EACH (run, record->result.runs) {
        if (run->status != STATUS_SKIPPED)
            continue;
        AUTO_FREE char *label = run_label(record, run);
        print_safely(stderr, "%swill be skipped: %s\n", label, run->reason);
    }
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

static bool show_output(void *opaque, const Event *output, double deadline, Error *error) {
    const OpenRun *open = opaque;
    Record *record = open->record;
    const Run *run = open->active.run;
    EchoChoice choice = run_program_options(run).echo;
    if (choice == ECHO_NONE || (choice == ECHO_FIRST && output->rank > 0) ||
        (choice == ECHO_AUTO && is_sweep(record) && !record->options.attached))
        return true;
    if (!record->has_echoed)
        progress_clear(&record->progress);
    record->has_echoed = true;
    record->echo.deadline = deadline;
    if (echo_write(&record->echo, &run->ranks.items[output->rank], output->on_stderr, output->data,
                   output->bytes, error))
        return true;
    if (record->echo.is_given_up[false] || record->echo.is_given_up[true])
        error_set(error, "the timeout of %s passed while nobody read the output",
                  label_seconds(run->settings.timeout).text);
    return false;
}

/* Runs that give no sign of their progress are taken to be as long as the finished ones. */
static Standing reckon(const Record *record, double fraction, double left) {
    Runs runs = record->result.runs;
    double spent = 0, elapsed = clock_now() - record->open.began;
    int finished = 0, queued = 0;
    FOR_EACH (run, runs) {
        queued += run->status == STATUS_QUEUED;
        if (run_is_finished(run) && !isnan(run->phases.total))
            spent += run->phases.total, finished++;
    }
    double each = finished ? spent / finished : elapsed + left;
    if (isnan(left) && each > elapsed)
        left = each - elapsed;
    return (Standing){.run = record->open.active.files.index + 1,
                      .runs = runs.count,
                      .keys = words_for_run(record, record->open.active.run),
                      .fraction = fraction,
                      .elapsed = elapsed,
                      .left = left,
                      .job_left = left + queued * each};
}

/* Nobody is watching these, so `fetch` may be asked. */
static bool saves_standing(const Record *record) {
    return record->options.is_batch || record->options.detachment;
}

static bool standing_is_due(const Record *record) {
    return saves_standing(record) && clock_now() >= record->standing_due;
}

/* Takes it over. */
static void publish_standing(Record *record, Standing standing, bool prints) {
    AUTO_FREE char *words = standing_words(&standing);
    if (prints)
        print_safely(stderr, "%s\n", words);
    if (standing_is_due(record)) { /* more rarely in a long run, since it may go to an SD card */
        standing_save(&standing, record->folder);
        record->standing_due = clock_now() + fmin(1 + standing.elapsed / 20, 30);
    }
    schema_free(&standing_schema, &standing);
}

static void show_progress(void *opaque, double fraction) {
    const OpenRun *open = opaque;
    Record *record = open->record;
    if (record->options.attached && is_one_launch(record))
        return;
    double left = progress_note(&record->progress, fraction);
    AUTO_FREE char *label =
        is_sweep(record)
            ? text_format("run %d of %d ", open->active.files.index + 1, record->result.runs.count)
            : text_copy("");
    if (!record->has_echoed)
        progress_draw(&record->progress, label, fraction, left);
    bool prints = !record->echo.in_mid_line[true] && progress_wants_line(&record->progress);
    if (prints || standing_is_due(record))
        publish_standing(record, reckon(record, fraction, left), prints);
}

void record_show_side_by_side(Record *record, int running) {
    Runs runs = record->result.runs;
    int to_do = 0;
    FOR_EACH (run, runs)
        to_do += run->status == STATUS_QUEUED || run->status == STATUS_RUNNING;
    int done = runs.count - to_do;
    progress_note(&record->progress, 0);
    double fraction = (double)done / runs.count, elapsed = clock_now() - record->progress.began;
    double left = record->ended ? elapsed * to_do / record->ended : NAN;
    AUTO_FREE char *label = text_format("%d of %d done, %d running ", done, runs.count, running);
    if (!record->has_echoed)
        progress_draw(&record->progress, label, fraction, left);
    bool prints = !record->echo.in_mid_line[true] && progress_wants_line(&record->progress);
    if (prints || standing_is_due(record))
        publish_standing(record,
                         (Standing){.run = done + (to_do > 0),
                                    .runs = runs.count,
                                    .keys = text_format("%d side by side", running),
                                    .fraction = fraction,
                                    .elapsed = elapsed,
                                    .left = left,
                                    .job_left = left},
                         prints);
}

void record_say(Record *record, const char *line) {
    progress_clear(&record->progress);
    echo_end_line(&record->echo);
    print_safely(stderr, "%s\n", line);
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
                    .outputs_in_folder = is_sweep(record),
                    .is_metered = is_alone,
                    .log_path = text_format("%s/logs/%03d.log", record->folder, index + 1),
                    .files = {run, record->folder, index},
                    .job_folder = record->job_folder,
                    .attachment = record->options.attached ? attachment : NULL,
                    .on_output = show_output,
                    .on_progress = is_alone ? show_progress : NULL,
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
    if (is_sweep(open->record))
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
    AUTO_FREE char *label = run_label(record, files.run);
    AUTO_FREE char *line = text_format("%swill be tried again, since %s is lost", label, lost_host);
    record_say(record, line);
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
    if (is_sweep(record)) /* a single run is saved in a moment, by record_close() */
        save_run(open);
    AUTO_FREE char *label = run_label(record, run);
    if (signals_caught() == SIGPIPE) /* as in `| head`, where no program says a word */
        return;
    if (run->reason)
        print_safely(stderr, "clusterrun: %s%s%s\n", label,
                     run->status == STATUS_WRONG ? "wrong answer: " : "", run->reason);
    else if (is_sweep(record))
        print_safely(stderr, "%s%s\n", label, label_seconds(run->seconds.median).text);
}

/* For a program that was started once, whose own output is what the user came for. */
static void print_briefly(const Record *record) {
    const Run *run = record->result.runs.items;
    for (size_t i = 0; i < json_array_size(run->warnings); i++) {
        const char *warning = json_string_value(json_array_get(run->warnings, i));
        if (run->status != STATUS_OK || text_starts_with(warning, DELIVERY_WARNING))
            print_safely(stderr, "warning: %s\n", warning);
    }
    const char *replaced = NULL;
    for (size_t i = 0; i < json_array_size(run->notes); i++)
        if (text_starts_with(json_string_value(json_array_get(run->notes, i)), DELIVERY_NOTE))
            replaced = json_string_value(json_array_get(run->notes, i));
    if (replaced && run->status != STATUS_OK)
        print_safely(stderr, "clusterrun: %s\n", replaced);
    AUTO_FREE char *layout = words_for_layout(run), *answer = words_for_setting(run->answer, 0);
    bool has_answer = json_object_size(run->answer) > 0,
         is_saved = record->is_kept && !record->unsaved;
    if (run->status == STATUS_OK)
        print_safely(stderr, "clusterrun: %s took %s with %s%s%s%s%s%s%s\n", record->result.name,
                     label_seconds(run->seconds.median).text, layout, has_answer ? ": " : "",
                     has_answer ? answer : "", is_saved ? "; saved in " : "",
                     is_saved ? record->folder : "", replaced ? "; " : "",
                     replaced ? replaced : "");
    else if (is_saved)
        print_safely(stderr, "Saved in %s\n", record->folder);
}

static void print_how_to_go_on(const Record *record, FILE *stream) {
    const RecordOptions *options = &record->options;
    AUTO_FREE char *folder = text_for_shell(record->folder);
    if (!options->attached && !record->result.bench) {
        print_safely(stream, "To go on, run the same command with --resume %s, and no --out\n",
                     folder);
        return;
    }
    const char *where = options->is_batch ? NULL
                        : options->hosts  ? options->hosts
                                          : options->cluster;
    AUTO_FREE char *nodes = where ? text_for_shell(where) : NULL;
    print_safely(stream, "To go on: clusterrun --resume %s%s%s\n", folder,
                 !nodes           ? ""
                 : options->hosts ? " --hosts "
                                  : " --cluster ",
                 nodes ? nodes : "");
}

static void print_in_full(Record *record, FILE *stream) {
    if (is_sweep(record))
        fputc('\n', stderr);
    summary_print(stream, &record->result, true);
    if (!record->unsaved)
        print_safely(stream, "\nSaved in %s%s\n", record->folder,
                     record->result.bench ? "; " CARD_FILE " there is for pasting into a forum"
                                          : "");
    if (!record->unsaved && (signals_caught() || next_queued(record)))
        print_how_to_go_on(record, stream);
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
    const RecordOptions *options = &record->options;
    int code = result_conclude(&record->result, signals_caught());
    standing_remove(record->folder);
    fingerprints_drop_written(&record->files);
    study_complete(&record->result);
    record->result.findings = findings_of(&record->result);
    json_auto_t *holders = gather_hosts(&record->result);
    if (record->is_kept || json_object_size(holders) > 0 || record->result.runs.items[0].files)
        save_all(record);
    else
        folder_remove(record->folder);
    FILE *stream = console_text_stream(options->json || options->attached);
    if (options->attached && is_one_launch(record))
        print_briefly(record);
    else
        print_in_full(record, stream);
    AUTO_FREE char *folder = text_for_shell(record->folder);
    if (json_object_size(holders) > 0)
        print_safely(stream, "Some files are still on nodes: 'clusterrun fetch %s' brings them\n",
                     folder);
    if (options->json)
        console_print_result(&record->result);
    if (code == EXIT_FAILED && !record->is_kept && record->attachment.exit_code > 0)
        code = record->attachment.exit_code; /* as under mpirun */
    else if (record->unsaved && code < EXIT_FAILED)
        code = EXIT_FAILED;
    record_free(record);
    return code;
}
