/* The job that the command line names: a file, a workload or a program. */
#include "cli/cli.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "bench/keys.h"
#include "plan/plan.h"
#include "spec/inputs.h"
#include "spec/template.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_plain_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool cli_is_program_file(const char *path) {
    char start[128] = "";
    FILE *file = is_plain_file(path) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool is_read = fgets(start, sizeof start, file) != NULL;
    fclose(file);
    /* A job file may have us as its interpreter, and if it is broken we must not start it again. */
    const char *line = text_trim(start);
    bool names_us = text_ends_with(line, "/clusterrun") || strstr(line, " clusterrun") ||
                    strstr(line, "/clusterrun ");
    return is_read &&
           (text_starts_with(start, "\177ELF") || (text_starts_with(start, "#!") && !names_us));
}

/* Braces are the program's own, except around the name of a var that the command line sets. */
static json_t *as_template(const Options *options, const char *word) {
    AUTO_FREE char *template = text_copy("");
    for (const char *c = word; *c;) {
        int length = (int)strcspn(c + 1, "{}");
        AUTO_FREE char *setting = *c == '{' && c[1 + length] == '}'
                                      ? text_format(VARS_KEY ".%.*s=", length, c + 1)
                                      : NULL;
        bool is_var = false;
        for (int i = 0; setting && i < options->argument_count; i++)
            is_var = is_var || text_starts_with(options->arguments[i], setting);
        length += is_var ? 2 : 1;
        AUTO_FREE char *part = text_format("%.*s", length, c), *quoted = template_quote(part);
        text_append(&template, "%s", is_var ? part : quoted);
        c += length;
    }
    return json_string_nocheck(template); /* reading the job refuses what is not UTF-8 */
}

static json_t *keys_of_program(const Options *options) {
    const char *name = options->program[0];
    AUTO_FREE char *on_path = options->program_is_file ? NULL : path_search(name);
    /* As mpirun does, we look in the current folder last. */
    AUTO_FREE char *program = text_format(
        "%s%s", !strchr(name, '/') && !on_path && is_plain_file(name) ? "./" : "", name);
    json_t *words = json_pack("[o]", as_template(options, program)), *files = json_array();
    for (char **word = options->program + 1; *word; word++) {
        const char *file = input_in_argument(*word, NULL);
        json_array_append_new(words, as_template(options, *word));
        if (input_is_below(file) && access(file, F_OK) == 0)
            json_array_append_new(files, as_template(options, file));
    }
    json_t *keys = json_pack("{ss so}", "workload", "command", "command", words);
    if (options->for_queue)
        json_object_set(keys, "files", files);
    else
        json_set_text(keys, "in_place", "true");
    json_decref(files);
    return keys;
}

static bool refuse_unknown_word(const char *word, Error *error) {
    AUTO_FREE char *on_path = path_search(word);
    const Command *near = options_find_command(word, 2);
    const char *meant = near ? near->name : NULL;
    for (const Workload *const *workload = workloads; *workload; workload++)
        if (text_distance(word, (*workload)->name) <= 1)
            meant = (*workload)->name;
    if (near && text_equal(word, near->name) && !on_path)
        return fail(error, "'%s' is a command of its own, not a job; write 'clusterrun %s'", word,
                    word);
    if (on_path)
        return fail(
            error,
            "'%s' is a program, not a command or a job file; to run it, write 'clusterrun -n 1 %s'",
            word, word);
    if (meant)
        return fail(error, "unknown command '%s', and no file has that name; did you mean '%s'?",
                    word, meant);
    return fail(
        error,
        "unknown command '%s', and no file has that name; 'clusterrun help' lists the commands",
        word);
}

/* Why a program's text cannot be read as YAML would help nobody. */
static void explain_if_program(const char *path, Error *error) {
    static const char *const kinds[][2] = {
        {".py", "python3"}, {".sh", "sh"}, {".pl", "perl"}, {".jl", "julia"}, {".R", "Rscript"},
        {".c", NULL},       {".cc", NULL}, {".cpp", NULL},  {".cu", NULL},    {".f90", NULL}};
    AUTO_FREE char *quoted = text_for_shell(path);
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        if (!text_ends_with(path, kinds[i][0]) || !is_plain_file(path) || plan_is_job_file(path))
            continue;
        if (kinds[i][1])
            error_set(error,
                      "%s is a program, not a job file; to run it, write 'clusterrun -n 1 %s %s'",
                      path, kinds[i][1], quoted);
        else
            error_set(error,
                      "%s is a program's source, not a job file; compile it, and then write "
                      "'clusterrun -n 1 ./PROGRAM'",
                      path);
    }
}

static bool read_named(const Options *options, Job *job, char *const *overrides, int count,
                       Error *error) {
    if (options->program && options->resume)
        return fail(error, "--resume takes the program from its folder; leave out '%s'",
                    options->program[0]);
    if (options->program && access(options->program[0], X_OK) != 0 &&
        plan_is_job_file(options->program[0]))
        return fail(error, "%s is a job file, not a program; write ranks=N in place of -n N",
                    options->program[0]);
    if (options->program || options->workload) {
        json_auto_t *keys = options->program ? keys_of_program(options)
                                             : json_pack("{ss}", "workload", options->workload);
        const char *name = options->program ? path_name(options->program[0]) : options->workload;
        return plan_make_job(job, name, keys, overrides, count, error);
    }
    const char *file = options->job_file;
    if (!file && !options->resume)
        return fail(error, "no job file is given, and no program or workload; try 'clusterrun pi', "
                           "'clusterrun -n 2 hostname' or 'clusterrun help'");
    if (file && *file && !strpbrk(file, "./") && !path_exists(file))
        return refuse_unknown_word(file, error);
    AUTO_FREE char *path = file ? text_copy(file) : text_format("%s/job.yaml", options->resume);
    if (!file && bench_never_began(path))
        return fail(error, "the bench in %s never began; run 'clusterrun bench' again",
                    options->resume);
    bool ok = plan_read_job(job, path, overrides, count, error);
    if (!ok)
        explain_if_program(path, error);
    return ok;
}

bool cli_read_job(const Options *options, Job *job, Error *error) {
    *job = (Job){0};
    int count = options->argument_count;
    AUTO_FREE char **overrides = memory_zeroed((size_t)count + 1, sizeof *overrides);
    AUTO_FREE char *ranks = options->ranks ? text_format("ranks=%s", options->ranks) : NULL;
    for (int i = 0; i < count; i++)
        overrides[i] = options->arguments[i];
    overrides[count] = ranks;
    return read_named(options, job, overrides, count + (ranks != NULL), error);
}
