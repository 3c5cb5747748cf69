#include "report/page.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/card.h"
#include "report/csv.h"
#include "report/findings.h"
#include "report/machines.h"
#include "report/one_run.h"
#include "report/plots.h"
#include "report/remarks.h"
#include "report/summary.h"
#include "report/sweep_tables.h"
#include "report/table.h"
#include "report/words.h"

#include <errno.h>
#include <string.h>

enum { MOST_RANKS_SHOWN = 256 };

typedef struct {
    FILE *stream;
    const Markup *markup;
} Page;

/* These two take their argument over. */
static void add_table(Page page, json_t *table) {
    if (json_array_size(table) > 1)
        page.markup->table(page.stream, table);
    json_decref(table);
}

static void add_lines(Page page, json_t *lines) {
    for (size_t i = 0; i < json_array_size(lines); i++)
        page.markup->paragraph(page.stream, json_string_value(json_array_get(lines, i)));
    json_decref(lines);
}

/* Takes the seats from `first` on that are on one host; returns the rank after them. */
static int add_host_row(json_t *table, Seats seats, int first) {
    const char *host = seats.items[first].host;
    AUTO_FREE char *cpus = NULL, *gpus = NULL;
    double least = NAN, most = NAN;
    int rank = first;
    for (; rank < seats.count && text_equal(seats.items[rank].host, host); rank++) {
        const Seat *seat = &seats.items[rank];
        text_append(&cpus, "%s%s", cpus ? " " : "", seat->cpus ? seat->cpus : "-");
        if (seat->gpu != NONE)
            text_append(&gpus, "%s%d", gpus ? " " : "", seat->gpu);
        least = fmin(least, 100 * seat->share);
        most = fmax(most, 100 * seat->share);
    }
    table_cell(table, "%s", host);
    table_cell(table, "%d", rank - first);
    if (most - least >= 0.05)
        table_cell(table, "%.3g to %.3g%%", least, most);
    else
        table_cell(table, isfinite(most) ? "%.3g%%" : "-", most);
    table_cell(table, "%s", gpus ? gpus : "-");
    table_cell(table, "%s", cpus);
    return rank;
}

static json_t *placement_table(Runs runs) {
    json_t *table = json_array();
    table_heading(table, "run|host|ranks|share of each|GPU of each|CPUs of each");
    for (int i = 0; i < runs.count; i++) {
        for (int rank = 0; rank < runs.items[i].ranks.count;) {
            table_row(table);
            table_cell(table, "%d", i + 1);
            rank = add_host_row(table, runs.items[i].ranks, rank);
        }
    }
    return table;
}

/* A choice of the user's that bears on the figures, or a count of the layout or the repeats. */
static bool matters(const Key *key, const json_t *value, bool is_own) {
    Error unused;
    json_auto_t *usual = key->fallback ? key_parse(key, key->fallback, NULL, &unused) : NULL;
    if (key->never_swept || key->incidental || key->type == KEY_COMMAND)
        return false;
    return (is_own && key->type != KEY_FLAG) || json_is_integer(value) ||
           !json_equal(usual, (json_t *)value);
}

/* What all runs have in common; the table has the rest. */
static char *words_for_common_settings(Runs runs) {
    const Settings *first = &runs.items[0].settings;
    json_auto_t *varied = words_varied_keys(runs), *common = json_object(),
                *all = settings_json(first);
    const char *name, *field;
    json_t *value, *unused;
    json_object_foreach (all, name, value) {
        const Key *key = settings_key(first, name);
        if (key && !matters(key, value, !common_key_find(name)))
            continue;
        if (!json_is_object(value) && !json_has(varied, name))
            json_set_count(common, name, 0);
        json_object_foreach (value, field, unused) {
            AUTO_FREE char *path = text_format("%s.%s", name, field);
            if (!json_has(varied, path))
                json_set_count(common, path, 0);
        }
    }
    return words_for_keys(first, common);
}

static void add_introduction(Page page, const Result *result) {
    const Runs runs = result->runs;
    AUTO_FREE char *settings = runs.count ? words_for_common_settings(runs) : text_copy("");
    AUTO_FREE char *job =
        text_format("Started %s; status %s. Settings: %s",
                    result->started ? result->started : "at an unknown time",
                    words_for_status(result->status, result->stored).text, settings);
    page.markup->paragraph(page.stream, job);
    AUTO_FREE char *command = runs.count ? words_for_command(&runs.items[0].settings) : NULL;
    AUTO_FREE char *line =
        command ? text_format("Command%s: %s", runs.count > 1 ? " of run 1" : "", command) : NULL;
    if (line)
        page.markup->paragraph(page.stream, line);
}

static void add_grids(Page page, Runs runs) {
    for (int number = 1; number <= runs.count; number++) {
        json_auto_t *grids = one_run_grids(&runs.items[number - 1]);
        AUTO_FREE char *title = text_format("Run %d:", number);
        if (runs.count > 1 && json_array_size(grids) > 0)
            page.markup->paragraph(page.stream, title);
        for (size_t i = 0; i < json_array_size(grids); i++)
            page.markup->table(page.stream, json_array_get(grids, i));
    }
}

static void add_outcome(Page page, const Result *result) {
    if (result->bench) {
        card_print(page.stream, page.markup, result);
        page.markup->heading(page.stream, 2, "Runs");
    }
    add_introduction(page, result);
    if (result->runs.count == 1) {
        json_t *facts = one_run_facts(result->runs.items);
        json_array_insert_new(facts, 0, json_pack("[s s]", "figure", "value"));
        add_table(page, facts);
    } else {
        add_table(page, tabulate_speeds(result));
        add_lines(page, findings_of(result));
    }
    add_grids(page, result->runs);
    add_lines(page, remarks_on_failures(result));
    add_lines(page, remarks_of(result));
}

/* `label` is NULL where the page has one result. */
static void add_heading(Page page, const char *title, const char *label) {
    AUTO_FREE char *text = label ? text_format("%s: %s", title, label) : text_copy(title);
    page.markup->heading(page.stream, 2, text);
}

static void add_details(Page page, const Result *result, const char *label) {
    Runs runs = result->runs;
    json_auto_t *details = runs.count > 1 ? tabulate_details(result) : NULL;
    if (json_array_size(details) > 0) {
        add_heading(page, "Details", label);
        page.markup->table(page.stream, details);
    }
    add_heading(page, "Placement", label);
    if (runs.count == 1 && runs.items[0].ranks.count <= MOST_RANKS_SHOWN)
        add_table(page, one_run_ranks(result, runs.items, MOST_RANKS_SHOWN));
    else
        add_table(page, placement_table(runs));
    add_heading(page, "Machines", label);
    add_table(page, machines_table(result));
}

static void add_plots(Page page, LabelledResults results, PlotFolder folder) {
    __attribute__((cleanup(gnuplot_free))) Plots plots = plots_of(results);
    if (plots.count == 0)
        return;
    page.markup->heading(page.stream, 2, "Plots");
    Error error;
    if (gnuplot_draw(plots, folder.path, &error)) {
        page.markup->plots(page.stream, plots);
        if (folder.with_pdfs && !gnuplot_draw_pdfs(plots, folder.path, &error))
            print_safely(stderr, "warning: there are no PDFs: %s\n", error.text);
        return;
    }
    AUTO_FREE char *remedy =
        text_format("There are no plots: %s. Once that is mended, 'clusterrun report RESULT --out "
                    "RESULT' adds them to a result folder.",
                    error.text);
    page.markup->paragraph(page.stream, remedy);
    if (folder.with_pdfs)
        print_safely(stderr, "warning: there are no plots: %s\n", error.text);
}

void page_print(FILE *stream, const Markup *markup, LabelledResults results,
                PlotFolder plot_folder) {
    Page page = {stream, markup};
    AUTO_FREE char *title = NULL;
    FOR_EACH (each, results)
        text_append(&title, "%s%s", title ? ", " : "", each->label);
    markup->begin(stream, title);
    FOR_EACH (each, results) {
        add_heading(page, "Result", results.count > 1 ? each->label : NULL);
        add_outcome(page, each->result);
    }
    if (plot_folder.path)
        add_plots(page, results, plot_folder);
    FOR_EACH (each, results)
        add_details(page, each->result, results.count > 1 ? each->label : NULL);
    fputs(markup->end, stream);
}

void page_print_text(FILE *stream, LabelledResults results) {
    FOR_EACH (each, results) {
        if (results.count > 1)
            print_safely(stream, "%s== %s\n\n", each == results.items ? "" : "\n", each->label);
        summary_print(stream, each->result, false);
        json_auto_t *reasons = each->result->bench ? NULL : remarks_on_failures(each->result);
        print_lines(stream, reasons);
    }
}

static void print_card(FILE *stream, const LabelledResult *only) {
    markup_markdown.heading(stream, 3, only->label);
    card_print(stream, &markup_markdown, only->result);
}

/* Not written atomically, which would cost a tiny job a wait for the disk each: unlike result.json,
 * these can be made again. */
bool page_save_all(LabelledResults results, const char *folder, bool with_pdfs, Error *error) {
    enum { TEXT, CSV, SERIES, CARD, HTML };
    static const char *const names[] = {[TEXT] = "report.txt",
                                        [CSV] = "results.csv",
                                        [SERIES] = "series.csv",
                                        [CARD] = CARD_FILE,
                                        [HTML] = "report.html"};
    AUTO_FREE char *plot_folder = text_format("%s/plots", folder);
    for (size_t i = 0; i < LENGTH(names); i++) {
        if ((i == SERIES && !csv_has_series(results)) ||
            (i == CARD && (results.count > 1 || !results.items->result->bench)))
            continue;
        AUTO_FREE char *path = text_format("%s/%s", folder, names[i]);
        FILE *file = fopen(path, "we");
        if (!file)
            return fail(error, "cannot write %s: %s", path, strerror(errno));
        if (i == TEXT)
            page_print_text(file, results);
        else if (i == CSV)
            csv_print(file, results);
        else if (i == SERIES)
            csv_print_series(file, results);
        else if (i == CARD)
            print_card(file, results.items);
        else
            page_print(file, &markup_html, results, (PlotFolder){plot_folder, with_pdfs});
        bool failed = ferror(file);
        if (fclose(file) != 0 || failed)
            return fail(error, "cannot write %s: %s", path, strerror(errno));
    }
    return true;
}

bool page_save_result(const Result *result, const char *folder, Error *error) {
    json_auto_t *name = json_text(result->name); /* as result.json has it */
    LabelledResult only = {json_string_value(name), result};
    return page_save_all((LabelledResults){.items = &only, .count = 1}, folder, false, error);
}
