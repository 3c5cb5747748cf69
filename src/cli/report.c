#include "cli/cli.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/csv.h"
#include "report/findings.h"
#include "report/page.h"
#include "report/table.h"
#include "result/folder.h"
#include "result/study.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum { TABLE, CSV, MARKDOWN, HTML } Format;

static bool read_format(const char *typed, Format *format, Error *error) {
    static const char *const names[] = {
        [TABLE] = "table", [CSV] = "csv", [MARKDOWN] = "markdown", [HTML] = "html"};
    for (*format = TABLE; *format < LENGTH(names); ++*format)
        if (!typed || strcasecmp(typed, names[*format]) == 0)
            return true;
    return fail(error, "--format must be table, csv, markdown or html, not '%s'", typed);
}

static bool load_all(const Options *options, json_t *loaded, Error *error) {
    if (options->argument_count == 0)
        return fail(error, "no result is given; try 'clusterrun report results/NAME-latest'");
    for (int i = 0; i < options->argument_count; i++) {
        json_t *result = result_load(options->arguments[i], error);
        if (json_array_append_new(loaded, result) != 0)
            return false;
        if (json_array_size(json_object_get(result, "runs")) == 0)
            return fail(error, "%s has no runs to show: its status is %s", options->arguments[i],
                        json_get_text(result, "status"));
        /* Again, since a job that was killed never came to it. */
        study_complete(result);
        json_object_set_new(result, "findings", findings_of(result));
    }
    return true;
}

static char *folder_of(const char *result) {
    char *folder =
        text_equal(path_name(result), "result.json") ? path_folder(result) : text_copy(result);
    for (size_t end = strlen(folder); end > 1 && folder[end - 1] == '/';)
        folder[--end] = '\0';
    return folder;
}

/* Results go by their names where those differ, then by their folders', then by their places. */
static json_t *label_all(const Options *options, const json_t *loaded) {
    json_t *results = json_object(), *result;
    for (int attempt = 0; json_object_size(results) < json_array_size(loaded); attempt++) {
        json_object_clear(results);
        size_t i;
        json_array_foreach (loaded, i, result) {
            AUTO_FREE char *folder = folder_of(options->arguments[i]);
            AUTO_FREE char *numbered = text_format("%zu: %s", i + 1, folder);
            json_auto_t *label = json_text(attempt == 0   ? json_get_text(result, "name")
                                           : attempt == 1 ? path_name(folder)
                                                          : numbered);
            json_object_set(results, json_string_value(label), result);
        }
    }
    return results;
}

/* A lone result's own folder may have its report renewed; any other must be empty. */
static bool save(const Options *options, const json_t *results, Error *error) {
    AUTO_FREE char *folder = folder_of(options->arguments[0]);
    AUTO_FREE char *own = realpath(folder, NULL), *out = realpath(options->out, NULL);
    bool renews = options->argument_count == 1 && text_equal(own, out);
    if (!renews && !result_folder_is_free(options->out, error))
        return fail(error, "--out '%s' is not a new or empty folder; choose one that is",
                    options->out);
    if (!folder_make(options->out, error) || !page_save_all(results, options->out, error))
        return false;
    print_safely(stderr, "Saved in %s\n", options->out);
    return true;
}

/* The page holds its plots, so their files are needed only for a moment. */
static bool print_html(FILE *stream, const json_t *results, Error *error) {
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *folder =
        text_format("%s/clusterrun-plots-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        return fail(error, "cannot make the folder %s: %s", folder, strerror(errno));
    page_print(stream, &markup_html, results, folder);
    folder_remove(folder);
    return true;
}

static bool print(const Options *options, Format format, const json_t *results, Error *error) {
    FILE *stream = cli_text_stream(options);
    AUTO_FREE char *plots = options->out ? text_format("%s/plots", options->out) : NULL;
    if (format == HTML)
        return print_html(stream, results, error);
    if (format == MARKDOWN)
        page_print(stream, &markup_markdown, results, plots);
    else if (format == CSV)
        csv_print(stream, results);
    else
        page_print_text(stream, results);
    return true;
}

int cli_report(const Options *options) {
    Error error;
    Format format;
    json_auto_t *loaded = json_array();
    if (!read_format(options->format, &format, &error) || !load_all(options, loaded, &error))
        return cli_fail(options, EXIT_REFUSED, &error);
    json_auto_t *results = label_all(options, loaded);
    if ((options->out && !save(options, results, &error)) ||
        !print(options, format, results, &error))
        return cli_fail(options, EXIT_REFUSED, &error);
    if (options->json)
        cli_print_json(json_array_size(loaded) == 1 ? json_array_get(loaded, 0) : loaded);
    return EXIT_OK;
}
