#include "runner/display.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/deliver.h"
#include "report/card.h"
#include "report/console.h"
#include "report/summary.h"
#include "report/table.h"
#include "report/words.h"

#include <signal.h>

static char *words_for_run(const Record *record, const Run *run) {
    char *title = record->result.bench ? bench_title_of(run) : NULL;
    return title ? title : words_for_keys(&run->settings, record->varied);
}

/* "[2/6] ranks=2: ", or nothing for a single run. */
static char *run_label(const Record *record, const Run *run) {
    if (!record_is_sweep(record))
        return text_copy("");
    Runs runs = record->result.runs;
    AUTO_FREE char *keys = words_for_run(record, run);
    return text_format("[%td/%d] %s: ", run - runs.items + 1, runs.count, keys);
}

void display_skipped_runs(const Record *record) {
    FOR_EACH (run, record->result.runs) {
        if (run->status != STATUS_SKIPPED)
            continue;
        AUTO_FREE char *label = run_label(record, run);
        print_safely(stderr, "%swill be skipped: %s\n", label, run->reason);
    }
}

bool display_output(void *opaque, const Event *output, double deadline, Error *error) {
    const OpenRun *open = opaque;
    Record *record = open->record;
    const Run *run = open->active.run;
    EchoChoice choice = run_program_options(run).echo;
    if (choice == ECHO_NONE || (choice == ECHO_FIRST && output->rank > 0) ||
        (choice == ECHO_AUTO && record_is_sweep(record) && !record->options.attached))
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
static Standing estimate_standing(const Record *record, double fraction, double left) {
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

/* Nobody watches a batch job or a detached one, so its progress is saved for `fetch`. */
static bool standing_is_due(const Record *record) {
    return (record->options.is_batch || record->options.detachment) &&
           clock_now() >= record->standing_due;
}

/* Draws the bar, unless a program's output is on the screen. True if a plain line is due. */
static bool draw_bar(Record *record, const char *label, double fraction, double left) {
    if (!record->has_echoed)
        progress_draw(&record->progress, label, fraction, left);
    return !record->echo.in_mid_line[true] && progress_wants_line(&record->progress);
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

void display_progress(void *opaque, double fraction) {
    const OpenRun *open = opaque;
    Record *record = open->record;
    if (record->options.attached && record_is_one_launch(record))
        return;
    double left = progress_note(&record->progress, fraction);
    AUTO_FREE char *label =
        record_is_sweep(record)
            ? text_format("run %d of %d ", open->active.files.index + 1, record->result.runs.count)
            : text_copy("");
    bool prints = draw_bar(record, label, fraction, left);
    if (prints || standing_is_due(record))
        publish_standing(record, estimate_standing(record, fraction, left), prints);
}

void display_side_by_side(Record *record, int running) {
    Runs runs = record->result.runs;
    int to_do = 0;
    FOR_EACH (run, runs)
        to_do += run->status == STATUS_QUEUED || run->status == STATUS_RUNNING;
    int done = runs.count - to_do;
    progress_note(&record->progress, 0);
    double fraction = (double)done / runs.count, elapsed = clock_now() - record->progress.began;
    double left = record->ended ? elapsed * to_do / record->ended : NAN;
    AUTO_FREE char *label = text_format("%d of %d done, %d running ", done, runs.count, running);
    bool prints = draw_bar(record, label, fraction, left);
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

void display_line(Record *record, const char *line) {
    progress_clear(&record->progress);
    echo_end_line(&record->echo);
    print_safely(stderr, "%s\n", line);
}

void display_retry(Record *record, const Run *run, const char *lost_host) {
    AUTO_FREE char *label = run_label(record, run);
    AUTO_FREE char *line = text_format("%swill be tried again, since %s is lost", label, lost_host);
    display_line(record, line);
}

void display_run_end(const Record *record, const Run *run) {
    AUTO_FREE char *label = run_label(record, run);
    if (signals_caught() == SIGPIPE) /* as in `| head`, where no program says a word */
        return;
    if (run->reason)
        print_safely(stderr, "clusterrun: %s%s%s\n", label,
                     run->status == STATUS_WRONG ? "wrong answer: " : "", run->reason);
    else if (record_is_sweep(record))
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
    AUTO_FREE char *folder = path_for_shell(record->folder);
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

static void print_in_full(const Record *record, FILE *stream, bool has_queued) {
    if (record_is_sweep(record))
        fputc('\n', stderr);
    summary_print(stream, &record->result, true);
    if (!record->unsaved)
        print_safely(stream, "\nSaved in %s%s\n", record->folder,
                     record->result.bench ? "; " CARD_FILE " there is for pasting into a forum"
                                          : "");
    if (!record->unsaved && (signals_caught() || has_queued))
        print_how_to_go_on(record, stream);
}

void display_result(const Record *record, bool has_queued, bool has_files_left) {
    const RecordOptions *options = &record->options;
    FILE *stream = console_text_stream(options->json || options->attached);
    if (options->attached && record_is_one_launch(record))
        print_briefly(record);
    else
        print_in_full(record, stream, has_queued);
    AUTO_FREE char *folder = path_for_shell(record->folder);
    if (has_files_left)
        print_safely(stream, "Some files are still on nodes: 'clusterrun fetch %s' brings them\n",
                     folder);
    if (options->json)
        console_print_result(&record->result);
}
