#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/inputs.h"
#include "spec/template.h"
#include "workloads/command/child.h"
#include "workloads/command/excerpt.h"
#include "workloads/command/metrics.h"

#include <stdlib.h>
#include <string.h>

#define GPU_VARIABLE "CUDA_VISIBLE_DEVICES"

static bool check_var(const char *name, const char *text, Error *error) {
    (void)text;
    return template_check_name(name, error);
}

static bool check_variable(const char *name, const char *text, Error *error) {
    (void)text;
    if (text_equal(name, GPU_VARIABLE))
        return fail(error, GPU_VARIABLE " is set for each rank by its placement; to leave GPUs "
                                        "out, set it for clusterrun itself");
    return (*name && !strpbrk(name, "= ")) ||
           fail(error, "'%.60s' is not a variable's name; write NAME: VALUE", name);
}

static bool check_pattern(const char *name, const char *text, Error *error) {
    Pattern pattern;
    if (!pattern_compile(&pattern, text, error))
        return fail_within(error, "%.60s: bad regular expression '%.80s'", name, text);
    pattern_free(&pattern);
    return true;
}

static const Key keys[] = {
    {.name = "command",
     .type = KEY_COMMAND,
     .takes_vars = true,
     .help = "the program and its arguments, with no shell; {name} takes a var, {ranks}, {nodes} "
             "or {threads}"},
    {.name = "files",
     .type = KEY_INPUTS,
     .takes_vars = true,
     .help = "copied into the run's folder on every node"},
    {.name = VARS_KEY,
     .type = KEY_MAP,
     .check = check_var,
     .help = "values for {name}, overridden and swept like keys"},
    {.name = "env",
     .type = KEY_MAP,
     .takes_vars = true,
     .check = check_variable,
     .help = "environment variables for the program"},
    {.name = "metrics",
     .type = KEY_MAP,
     .never_swept = true,
     .check = check_pattern,
     .help = "regular expressions that take numbers from the output; seconds replaces wall time"},
    {.name = "expect",
     .type = KEY_TEXT,
     .never_swept = true,
     .check = check_pattern,
     .help = "a regular expression that the output must match"},
    {0},
};

static bool resolve(json_t *settings, const json_t *given, Error *error) {
    static const char *const starters[] = {"mpirun", "mpiexec", "orterun", "srun"};
    const char *program =
        json_string_value(json_array_get(json_object_get(settings, "command"), 0));
    if (!program)
        return fail(error, "%s: no command is set; add a line such as 'command: [./heat, -v]'",
                    json_get_text(given, "workload"));
    for (size_t i = 0; i < LENGTH(starters); i++)
        if (text_equal(path_name(program), starters[i]))
            return fail(error,
                        "%s: clusterrun starts the ranks itself; leave out %s and its options",
                        json_get_text(given, "command"), starters[i]);
    json_auto_t *inputs = inputs_by_name(json_object_get(settings, "files"), error);
    return inputs || fail_within(error, "%s", json_get_text(given, "files"));
}

/* Only the program knows either. */
static MemoryNeed memory(const json_t *settings, double share, const GpuInfo *gpu) {
    (void)settings, (void)share, (void)gpu;
    return (MemoryNeed){0};
}

static double work(const json_t *settings) {
    (void)settings;
    return 0;
}

/* The seat counts among the GPUs that this process sees, which may be only some. */
static json_t *visible_gpu(const json_t *seat) {
    const char *ours = getenv(GPU_VARIABLE);
    int index = (int)json_get_count(seat, "gpu");
    if (!json_has(seat, "gpu") || !ours)
        return json_has(seat, "gpu") ? json_sprintf("%d", index) : json_text("");
    AUTO_FREE char *list = text_copy(ours);
    char *rest = list, *device = strsep(&rest, ",");
    for (; index > 0; index--)
        device = strsep(&rest, ",");
    return json_text(device ? device : "");
}

static json_t *filled(const json_t *template, const json_t *values) {
    Error unused; /* reading the job checked the names */
    AUTO_FREE char *text = template_fill(json_string_value(template), values, &unused);
    return json_text(text);
}

static json_t *make_argv(const json_t *settings, const json_t *values) {
    json_t *argv = json_array(), *word;
    size_t i;
    json_array_foreach (json_object_get(settings, "command"), i, word)
        json_array_append_new(argv, i == 0 ? json_incref(word) : filled(word, values));
    return argv;
}

static json_t *make_environment(const Task *task, const json_t *seat, const json_t *values) {
    json_t *changes =
        json_pack("{so so so ss}", "OMP_NUM_THREADS", json_sprintf("%d", task->threads),
                  GPU_VARIABLE, visible_gpu(seat), "PWD", json_text(task->folder), "TERM", "dumb");
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(task->settings, "env"), name, value)
        json_object_set_new(changes, name, filled(value, values));
    if (json_has(changes, "PATH"))
        setenv("PATH", json_get_text(changes, "PATH"), true); /* the search uses ours */
    return changes;
}

typedef struct {
    Metrics metrics;
    Excerpt excerpt;
} Readers;

static void read_output(void *context, const char *bytes, size_t size, double seconds_in) {
    Readers *readers = context;
    excerpt_feed(&readers->excerpt, bytes, size);
    metrics_feed(&readers->metrics, bytes, size, seconds_in);
}

static bool start(Task *task, const json_t *seat, json_t *report, double *seconds, Error *error) {
    json_auto_t *values = template_values(task->settings);
    json_auto_t *argv = make_argv(task->settings, values);
    json_auto_t *environment = make_environment(task, seat, values);
    Readers readers = {.excerpt = excerpt_begin(task)};
    bool ok = metrics_begin(&readers.metrics, task->settings, error) &&
              child_run((Spawn){.argv = argv, .environment = environment, .folder = task->folder},
                        read_output, &readers, seconds, error);
    excerpt_finish(&readers.excerpt);
    json_object_set_new(report, "finds", metrics_finish(&readers.metrics));
    metrics_free(&readers.metrics);
    return ok;
}

const Workload command_workload = {
    .name = "command",
    .summary = "your own MPI, CUDA or plain program",
    .keys = keys,
    .resolve = resolve,
    .memory = memory,
    .work = work,
    .program = &(const ExternalProgram){.start = start, .judge = metrics_judge},
};
