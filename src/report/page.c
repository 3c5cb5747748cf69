#include "report/page.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/csv.h"
#include "report/findings.h"
#include "report/gnuplot.h"
#include "report/machines.h"
#include "report/one_run.h"
#include "report/plots.h"
#include "report/remarks.h"
#include "report/summary.h"
#include "report/sweep_tables.h"
#include "report/table.h"
#include "report/words.h"

#include <errno.h>
#include <math.h>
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
static size_t add_host_row(json_t *table, const json_t *seats, size_t first) {
    const char *host = json_get_text(json_array_get(seats, first), "host");
    AUTO_FREE char *cpus = NULL, *gpus = NULL;
    double least = INFINITY, most = 0;
    size_t rank = first;
    for (const json_t *seat; json_says(seat = json_array_get(seats, rank), "host", host); rank++) {
        AUTO_FREE char *own = words_for_value(json_object_get(seat, "cpus"));
        text_append(&cpus, "%s%s", cpus ? " " : "", own);
        if (json_has(seat, "gpu"))
            text_append(&gpus, "%s%d", gpus ? " " : "", (int)json_get_count(seat, "gpu"));
        least = fmin(least, 100 * json_get_real(seat, "share"));
        most = fmax(most, 100 * json_get_real(seat, "share"));
    }
    table_cell(table, "%s", host);
    table_cell(table, "%zu", rank - first);
    if (most - least < 0.05)
        table_cell(table, "%.3g%%", most);
    else
        table_cell(table, "%.3g to %.3g%%", least, most);
    table_cell(table, "%s", gpus ? gpus : "-");
    table_cell(table, "%s", cpus);
    return rank;
}

static json_t *placement_table(const json_t *runs) {
    json_t *table = json_array(), *run;
    table_heading(table, "run|host|ranks|share of each|GPU of each|CPUs of each");
    size_t i;
    json_array_foreach (runs, i, run) {
        const json_t *seats = json_object_get(run, "ranks");
        for (size_t rank = 0; rank < json_array_size(seats);) {
            table_row(table);
            table_cell(table, "%zu", i + 1);
            rank = add_host_row(table, seats, rank);
        }
    }
    return table;
}

/* What all runs have in common; the table has the rest. */
static char *describe_job(const json_t *result) {
    const json_t *runs = json_object_get(result, "runs"), *first = json_array_get(runs, 0);
    json_auto_t *varied = words_varied_keys(runs);
    json_auto_t *common = json_copy(json_object_get(first, "settings"));
    const char *key;
    json_t *unused;
    json_object_foreach (varied, key, unused)
        json_object_del(common, key);
    json_object_del(common, "name");
    AUTO_FREE char *settings = words_for_keys(common, NULL);
    return text_format("Started %s; status %s. Settings: %s", json_get_text(result, "started"),
                       json_get_text(result, "status"), settings);
}

static void add_outcome(Page page, const json_t *result) {
    const json_t *runs = json_object_get(result, "runs");
    AUTO_FREE char *job = describe_job(result);
    page.markup->paragraph(page.stream, job);
    if (json_array_size(runs) == 1) {
        json_t *facts = one_run_facts(json_array_get(runs, 0));
        json_array_insert_new(facts, 0, json_pack("[s s]", "figure", "value"));
        add_table(page, facts);
    } else {
        add_table(page, tabulate_speeds(result));
        add_lines(page, findings_of(result));
    }
    add_lines(page, remarks_on_failures(result));
    add_lines(page, remarks_of(result));
}

static void add_heading(Page page, const char *title, const json_t *results, const char *label) {
    AUTO_FREE char *text =
        json_object_size(results) > 1 ? text_format("%s: %s", title, label) : text_copy(title);
    page.markup->heading(page.stream, 2, text);
}

static void add_details(Page page, const json_t *results, const char *label) {
    const json_t *result = json_object_get(results, label), *runs = json_object_get(result, "runs");
    json_auto_t *details = json_array_size(runs) > 1 ? tabulate_details(result) : NULL;
    if (json_array_size(details) > 0) {
        add_heading(page, "Details", results, label);
        page.markup->table(page.stream, details);
    }
    add_heading(page, "Placement", results, label);
    const json_t *first = json_array_get(runs, 0);
    if (json_array_size(runs) == 1 &&
        json_array_size(json_object_get(first, "ranks")) <= MOST_RANKS_SHOWN)
        add_table(page, one_run_ranks(result, first, MOST_RANKS_SHOWN));
    else
        add_table(page, placement_table(runs));
    add_heading(page, "Machines", results, label);
    add_table(page, machines_table(result));
}

static void add_plots(Page page, const json_t *results, const char *folder) {
    json_auto_t *plots = json_array();
    plots_add_curves(plots, results);
    plots_add_bars(plots, results);
    plots_add_pictures(plots, results);
    if (json_array_size(plots) == 0)
        return;
    page.markup->heading(page.stream, 2, "Plots");
    Error error;
    if (gnuplot_draw(plots, folder, &error)) {
        page.markup->plots(page.stream, plots);
        return;
    }
    AUTO_FREE char *remedy =
        text_format("There are no plots: %s. Once that is mended, 'clusterrun report RESULT --out "
                    "RESULT' adds them to a result folder.",
                    error.text);
    page.markup->paragraph(page.stream, remedy);
}

void page_print(FILE *stream, const Markup *markup, const json_t *results,
                const char *plot_folder) {
    Page page = {stream, markup};
    AUTO_FREE char *title = NULL;
    const char *label;
    json_t *result;
    json_object_foreach ((json_t *)results, label, result)
        text_append(&title, "%s%s", title ? ", " : "", label);
    markup->begin(stream, title);
    json_object_foreach ((json_t *)results, label, result) {
        add_heading(page, "Result", results, label);
        add_outcome(page, result);
    }
    if (plot_folder)
        add_plots(page, results, plot_folder);
    json_object_foreach ((json_t *)results, label, result)
        add_details(page, results, label);
    fputs(markup->end, stream);
}

void page_print_text(FILE *stream, const json_t *results) {
    const char *label, *gap = "";
    json_t *result;
    json_object_foreach ((json_t *)results, label, result) {
        if (json_object_size(results) > 1)
            print_safely(stream, "%s== %s\n\n", gap, label);
        summary_print(stream, result);
        json_auto_t *reasons = remarks_on_failures(result);
        print_lines(stream, reasons);
        gap = "\n";
    }
}

/* Not written atomically, which would cost a tiny job a wait for the disk each: unlike result.json,
 * these can be made again. */
bool page_save_all(const json_t *results, const char *folder, Error *error) {
    enum { TEXT, CSV, HTML };
    static const char *const names[] = {
        [TEXT] = "report.txt", [CSV] = "results.csv", [HTML] = "report.html"};
    AUTO_FREE char *plot_folder = text_format("%s/plots", folder);
    for (size_t i = 0; i < LENGTH(names); i++) {
        AUTO_FREE char *path = text_format("%s/%s", folder, names[i]);
        FILE *file = fopen(path, "we");
        if (!file)
            return fail(error, "cannot write %s: %s", path, strerror(errno));
        if (i == TEXT)
            page_print_text(file, results);
        else if (i == CSV)
            csv_print(file, results);
        else
            page_print(file, &markup_html, results, plot_folder);
        bool failed = ferror(file);
        if (fclose(file) != 0 || failed)
            return fail(error, "cannot write %s: %s", path, strerror(errno));
    }
    return true;
}
