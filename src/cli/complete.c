/* Bash's completion, from the tables of commands, options and keys. Files are left to bash. */
#include "cli/cli.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/text_file.h"
#include "bench/keys.h"
#include "spec/document.h"
#include "spec/template.h"
#include "workloads/workload.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The word that is being typed, and what those before it have settled. */
typedef struct {
    const char *typed;
    const Command *command;
    const Workload *workload; /* NULL where it could be any */
    Document job;
} Line;

static void PRINTF_LIKE(2) offer(const Line *line, const char *format, ...) {
    char word[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    if (text_starts_with(word, line->typed))
        puts(word);
}

static void offer_each(const Line *line, const char *start, const char *words) {
    AUTO_FREE char *copy = words ? text_copy(words) : NULL;
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        offer(line, "%s%s", start, word);
}

static void offer_workloads(const Line *line, const char *start, bool only_built_in) {
    for (const Workload *const *workload = workloads; *workload; workload++)
        if (!only_built_in || !(*workload)->program)
            offer(line, "%s%s", start, (*workload)->name);
}

/* In a sweep, the value after the last comma. */
static void offer_values(const Line *line, const Key *key) {
    const char *comma = strrchr(line->typed, ','), *end = comma ? comma : strchr(line->typed, '=');
    AUTO_FREE char *start = text_format("%.*s", (int)(end + 1 - line->typed), line->typed);
    if (text_equal(key->name, "workload"))
        offer_workloads(line, start, line->command->run == cli_bench);
    else
        offer_each(line, start, key->type == KEY_FLAG ? "true false" : key->words);
}

static void offer_keys(const Line *line, const char *section, const Key *keys) {
    for (const Key *key = keys; key->name; key++) {
        AUTO_FREE char *name = text_format("%s%s%c", section, key->name,
                                           key->fields || key->type == KEY_MAP ? '.' : '=');
        if (!text_starts_with(line->typed, name))
            offer(line, "%s", name);
        else if (key->fields)
            offer_keys(line, name, key->fields);
        else if (key->type != KEY_MAP)
            offer_values(line, key);
    }
}

static void offer_settings(const Line *line) {
    offer_keys(line, "", common_keys);
    offer_keys(line, "", key_find(job_keys, "cluster")); /* the rows before it are for files only */
    for (const Workload *const *workload = workloads; *workload; workload++)
        if (!line->workload || line->workload == *workload)
            offer_keys(line, "", (*workload)->keys);
    const Item *vars = line->job.root ? item_named(line->job.root, VARS_KEY) : NULL;
    for (size_t i = 0; vars && vars->kind == ITEM_MAP && i < vars->count; i += 2)
        offer(line, "%s=", vars->children[i]->text);
}

static void offer_options(const Line *line) {
    for (const Option *option = option_table; option->name; option++)
        if (options_allow(line->command, option) || text_equal(option->name, "help"))
            offer(line, "--%s", option->name);
}

static void learn_from_job(Line *line, const char *path) {
    struct stat status;
    Error unused;
    AUTO_FREE char *text = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                               ? text_file_read(path, DOCUMENT_MOST_BYTES, &unused)
                               : NULL;
    const Item *name = text && document_parse(&line->job, path, text, &unused) && line->job.root
                           ? item_named(line->job.root, "workload")
                           : NULL;
    line->workload = name ? workload_find(name->text) : NULL;
}

static bool awaits_value(const char *word) {
    for (const Option *option = option_table; option->name; option++)
        if (option->value && text_starts_with(word, "--") && text_equal(word + 2, option->name))
            return true;
    return text_equal(word, "-n") || text_equal(word, "-np");
}

static void offer_words(Line *line, const Options *options, bool is_first) {
    bool has_job = options->job_file || options->workload;
    if (*line->typed == '-') {
        offer_options(line);
    } else if (line->command->run == cli_help) {
        offer_workloads(line, "", false);
        offer(line, "cluster");
        offer(line, BENCH_NAME);
    } else if (line->command->run == cli_bench) {
        offer_keys(line, "", bench_keys);
    } else if (line->command->words == TAKES_JOB) {
        for (const Command *command = commands; is_first && command->name; command++)
            offer(line, "%s", command->name);
        if (!has_job && !options->ranks)
            offer_workloads(line, "", true);
        line->workload = workload_find(options->ranks && !has_job ? "command" : options->workload);
        if (options->job_file)
            learn_from_job(line, options->job_file);
        if (has_job || *line->typed)
            offer_settings(line);
    }
}

int cli_complete(int count, char **words) {
    if (count < 2)
        return EXIT_REFUSED;
    Line line = {.typed = words[count - 1]};
    const char *previous = words[count - 2];
    words[count - 1] = NULL;
    Options options = {0};
    Error unused;
    if (text_equal(previous, "--format"))
        offer_each(&line, "", REPORT_FORMATS);
    else if (!awaits_value(previous) &&
             (line.command = options_parse(count - 1, words, &options, &unused)) &&
             !options.program)
        offer_words(&line, &options, !options.has_words && !options.ranks);
    document_free(&line.job);
    free(options.arguments);
    return EXIT_OK;
}
