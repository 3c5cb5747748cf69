/* `list`: the results under a folder. */
#include "cli/cli.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/table.h"
#include "report/words.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

typedef struct {
    const char *folder, *name, *started, *status, *workload;
    int runs, passed;
    double seconds;    /* that all the runs took */
    const char *error; /* why it cannot be read */
} Line;

typedef LIST(Line) Lines;

static const Field fields[] = {{FIELD(Line, folder)},
                               {FIELD(Line, name)},
                               {FIELD(Line, started)},
                               {FIELD(Line, status)},
                               {FIELD(Line, workload)},
                               {FIELD(Line, runs)},
                               {FIELD(Line, passed)},
                               {FIELD(Line, seconds)},
                               {FIELD(Line, error), .if_unset = LEFT_OUT},
                               {0}};
static const Schema line_schema = {sizeof(Line), .fields = fields};

static Line line_for(const char *folder) {
    Line line;
    schema_init(&line_schema, &line);
    text_set(&line.folder, folder);
    AUTO_RESULT Result result = {0};
    Error error;
    if (!result_load(&result, folder, &error)) {
        text_set(&line.error, error.text);
        return line;
    }
    text_set(&line.name, result.name);
    text_set(&line.started, result.started);
    text_set(&line.status, words_for_status(result.status, result.stored).text);
    line.runs = result.runs.count;
    line.passed = 0;
    FOR_EACH (run, result.runs) {
        bool is_other = line.workload && !text_equal(line.workload, run->settings.workload);
        text_set(&line.workload, is_other ? "several" : run->settings.workload);
        line.passed += run->status == STATUS_OK;
        if (!isnan(run->phases.total))
            line.seconds = fmax(line.seconds, 0) + run->phases.total;
    }
    if (result.bench)
        text_set(&line.workload, "bench");
    return line;
}

/* Links, such as NAME-latest, are not followed, and nothing inside a result is one. */
static Lines find_results(const char *root) {
    Lines lines = {0};
    FTS *walk =
        fts_open((char *[]){(char *)root, NULL}, FTS_NOCHDIR | FTS_PHYSICAL | FTS_COMFOLLOW, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_D)
            continue;
        AUTO_FREE char *file = text_format("%s/" RESULT_FILE, entry->fts_path);
        if (!path_exists(file))
            continue;
        LIST_ADD(lines, line_for(entry->fts_path));
        AUTO_FREE char *job = text_format("%s/job.yaml", entry->fts_path);
        if (!lines.items[lines.count - 1].error || path_exists(job))
            fts_set(walk, entry, FTS_SKIP);
    }
    if (walk)
        fts_close(walk);
    return lines;
}

static int oldest_first(const void *left, const void *right) {
    const Line *a = left, *b = right;
    int order = strcmp(a->started ? a->started : "", b->started ? b->started : "");
    return order ? order : strverscmp(a->folder, b->folder);
}

static Label local_time(const char *started) {
    Label label = {"-"};
    struct tm parts = {0};
    if (started && strptime(started, "%Y-%m-%dT%H:%M:%SZ", &parts))
        strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M",
                 localtime_r(&(time_t){timegm(&parts)}, &parts));
    return label;
}

static void print_table(Lines lines) {
    json_auto_t *table = json_array();
    table_heading(table, "result|name|started|workload|status|passed|time");
    FOR_EACH (line, lines) {
        table_row(table);
        table_cell(table, "%s", line->folder);
        if (line->error) {
            table_cell(table, "unreadable: %s", line->error);
            continue;
        }
        table_cell(table, "%.40s", line->name);
        table_cell(table, "%s", local_time(line->started).text);
        table_cell(table, "%s", line->workload ? line->workload : "-");
        table_cell(table, "%s", line->status);
        table_cell(table, "%d of %d", line->passed, line->runs);
        table_cell(table, "%s", words_for_seconds(line->seconds).text);
    }
    table_print(stdout, table, "");
}

static bool check_folder(const Options *options, Error *error) {
    struct stat status;
    if (options->argument_count != 1)
        return options->argument_count == 0 || fail(error, "list takes one folder");
    if (stat(options->arguments[0], &status) != 0)
        return fail(error, "cannot read %s: %s", options->arguments[0], strerror(errno));
    return S_ISDIR(status.st_mode) || fail(error, "%s is not a folder", options->arguments[0]);
}

int cli_list(const Options *options) {
    Error error;
    if (!check_folder(options, &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    const char *root = options->argument_count  ? options->arguments[0]
                       : path_exists("results") ? "results"
                                                : ".";
    Lines lines = find_results(root);
    json_auto_t *document = json_pack("{s[]}", "results");
    if (lines.items)
        qsort(lines.items, (size_t)lines.count, sizeof(Line), oldest_first);
    FOR_EACH (line, lines)
        json_array_append_new(json_object_get(document, "results"),
                              schema_save(&line_schema, line));
    if (options->json)
        console_print_json(document);
    else if (lines.count > 0)
        print_table(lines);
    else
        print_safely(stderr, "There are no results under %s\n", root);
    LIST_FREE(line_schema, lines);
    return EXIT_OK;
}
