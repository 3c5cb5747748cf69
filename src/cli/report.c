/* `report`: saved results, in any format. */
#include "cli/cli.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/csv.h"
#include "report/findings.h"
#include "report/latex.h"
#include "report/page.h"
#include "report/table.h"
#include "report/words.h"
#include "result/folder.h"
#include "result/study.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum { TABLE = 1, CSV, MARKDOWN, HTML, LATEX } Format; /* as in REPORT_FORMATS */

static bool read_format(const char *typed, Format *format, Error *error) {
    for (*format = TABLE; *format <= LATEX; ++*format)
        if (!typed || strcasecmp(typed, label_word(REPORT_FORMATS, *format).text) == 0)
            return true;
    return fail(error, "--format must be table, csv, markdown, html or latex, not '%s'", typed);
}

typedef LIST(Result) Results;

static void results_free(Results *results) {
    LIST_FREE(result_schema, *results);
}

static bool load_all(const Options *options, Results *loaded, Error *error) {
    if (options->argument_count == 0)
        return fail(error, "no result is given; try 'clusterrun report results/NAME-latest'");
    for (int i = 0; i < options->argument_count; i++) {
        LIST_ADD(*loaded, (Result){0});
        Result *result = &loaded->items[i];
        if (!result_load(result, options->arguments[i], error))
            return false;
        if (result->runs.count == 0)
            return fail(error, "%s has no runs to show: its status is %s", options->arguments[i],
                        words_for_status(result->status, result->stored).text);
        study_complete(result); /* a job that was killed has no study yet */
    }
    return true;
}

static char *folder_of(const char *result) {
    char *folder =
        text_equal(path_name(result), RESULT_FILE) ? path_folder(result) : text_copy(result);
    for (size_t end = strlen(folder); end > 1 && folder[end - 1] == '/';)
        folder[--end] = '\0';
    return folder;
}

/* Results go by their names where those differ, then by their folders', then by their places. The
 * set `labels` owns the texts. */
static void label_all(const Options *options, Results loaded, json_t *labels, LabelledResult *out) {
    for (int attempt = 0; (int)json_object_size(labels) < loaded.count; attempt++) {
        json_object_clear(labels);
        for (int i = 0; i < loaded.count; i++) {
            AUTO_FREE char *folder = folder_of(options->arguments[i]);
            AUTO_FREE char *numbered = text_format("%d: %s", i + 1, folder);
            json_t *label = json_text(attempt == 0   ? loaded.items[i].name
                                      : attempt == 1 ? path_name(folder)
                                                     : numbered);
            out[i] = (LabelledResult){json_string_value(label), &loaded.items[i]};
            json_object_set_new(labels, out[i].label, label);
        }
    }
}

/* A lone result's own folder may have its report renewed; any other must be empty. */
static bool save(const Options *options, LabelledResults results, Error *error) {
    AUTO_FREE char *folder = folder_of(options->arguments[0]);
    AUTO_FREE char *own = realpath(folder, NULL), *out = realpath(options->out, NULL);
    bool renews = options->argument_count == 1 && text_equal(own, out);
    if (!renews && !result_folder_is_free(options->out, error))
        return fail(error, "--out '%s' is not a new or empty folder; choose one that is",
                    options->out);
    if (!folder_make(options->out, error) || !page_save_all(results, options->out, true, error))
        return false;
    print_safely(stderr, "Saved in %s\n", options->out);
    return true;
}

/* The page holds its plots, so their files are needed only for a moment. */
static bool print_html(FILE *stream, LabelledResults results, Error *error) {
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *folder =
        text_format("%s/clusterrun-plots-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        return fail(error, "cannot make the folder %s: %s", folder, strerror(errno));
    page_print(stream, &markup_html, results, (PlotFolder){folder, false});
    folder_remove(folder);
    return true;
}

static bool print(const Options *options, Format format, LabelledResults results, Error *error) {
    FILE *stream = console_text_stream(options->json);
    AUTO_FREE char *plots = options->out ? text_format("%s/plots", options->out) : NULL;
    if (format == HTML)
        return print_html(stream, results, error);
    if (format == MARKDOWN)
        page_print(stream, &markup_markdown, results, (PlotFolder){plots, true});
    else if (format == LATEX)
        latex_print(stream, results);
    else if (format == CSV)
        csv_print(stream, results);
    else
        page_print_text(stream, results);
    return true;
}

static void print_json(Results loaded) {
    json_auto_t *all = json_array();
    FOR_EACH (result, loaded) {
        json_decref(result->findings);
        result->findings = findings_of(result);
        json_array_append_new(all, result_json(result));
    }
    console_print_json(loaded.count == 1 ? json_array_get(all, 0) : all);
}

int cli_report(const Options *options) {
    Error error;
    Format format;
    __attribute__((cleanup(results_free))) Results loaded = {0};
    if (!read_format(options->format, &format, &error) || !load_all(options, &loaded, &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    json_auto_t *labels = json_object();
    AUTO_FREE LabelledResult *labelled = memory_zeroed(loaded.count, sizeof *labelled);
    label_all(options, loaded, labels, labelled);
    LabelledResults results = {.items = labelled, .count = loaded.count};
    if ((options->out && !save(options, results, &error)) ||
        !print(options, format, results, &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    if (options->json)
        print_json(loaded);
    return EXIT_OK;
}
