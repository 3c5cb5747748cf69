#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/inputs.h"
#include "spec/template.h"
#include "spec/template_file.h"
#include "workloads/command/build.h"
#include "workloads/command/child.h"
#include "workloads/command/excerpt.h"
#include "workloads/command/lines.h"
#include "workloads/command/metrics.h"
#include "workloads/command/torch.h"
#include "workloads/settings.h"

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

static const Key keys[] = {
    {KEY(CommandSettings, command), .type = KEY_COMMAND, .takes_vars = true,
     .help = "the program and its arguments, with no shell; {name} takes a var, {ranks}, {nodes}, "
             "{threads}, {rank}, {host}, {hosts} or {master}"},
    {KEY(CommandSettings, build), .type = KEY_LIST, .takes_vars = true, .uses_folder = true,
     .formerly = "~",
     .help = "words that make the program, run first in the job's folder on this machine"},
    {KEY(CommandSettings, files), .type = KEY_INPUTS, .takes_vars = true,
     .help = "copied into the run's folder on every node"},
    {KEY(CommandSettings, templates), .type = KEY_INPUTS, .takes_vars = true, .fills_files = true,
     .formerly = "~", .help = "like files, but with {name} filled in"},
    {KEY(CommandSettings, vars), .type = KEY_MAP, .check = check_var,
     .help = "values for {name}, overridden and swept like keys"},
    {KEY(CommandSettings, env), .type = KEY_MAP, .takes_vars = true, .check = check_variable,
     .help = "environment variables for the program"},
    {KEY(CommandSettings, metrics), .type = KEY_MAP, .never_swept = true,
     .check = metrics_check_pattern, .fields = metric_fields,
     .help = "regular expressions that take numbers from the output, each alone or as {pattern, "
             "unit, better}; seconds replaces wall time"},
    {KEY(CommandSettings, series), .type = KEY_MAP, .never_swept = true,
     .check = metrics_check_series, .fields = series_fields, .formerly = "~",
     .help = "the same with two groups, where every match is a point; alone or as {pattern, unit, "
             "against, better}"},
    {KEY(CommandSettings, expect), .type = KEY_TEXT, .never_swept = true,
     .check = metrics_check_pattern, .help = "a regular expression that the output must match"},
    {KEY(CommandSettings, restart), .type = KEY_FLAG, .fallback = "false", .formerly = "false",
     .incidental = true,
     .help = "on --resume, start with the files that the interrupted attempt left"},
    {KEY(CommandSettings, echo), .type = KEY_CHOICE, .words = ECHO_WORDS, .fallback = "auto",
     .formerly = "auto", .incidental = true, .never_swept = true,
     .help = "whose output is shown as it comes; auto is all, except in a job file's sweep"},
    {KEY(CommandSettings, torch), .type = KEY_FLAG, .fallback = "false", .formerly = "false",
     .never_swept = true, .help = "give the ranks the variables that PyTorch's torchrun would"},
    {KEY(CommandSettings, wait_for), .type = KEY_CHOICE, .words = "all first", .fallback = "all",
     .formerly = "all", .never_swept = true,
     .help = "with first, the other ranks are servers, which are ended when rank 0 ends"},
    {KEY(CommandSettings, in_place), .type = KEY_FLAG, .fallback = "false", .formerly = "false",
     .incidental = true, .never_swept = true, .uses_folder = true,
     .help = "run in the job's own folder, as a program on the command line does"},
    {0},
};

static bool resolve(Settings *settings, const Planning *planning, Error *error) {
    static const char *const starters[] = {"mpirun", "mpiexec", "orterun", "srun"};
    const CommandSettings *own = settings->own;
    const json_t *given = planning->given;
    const char *program = json_string_value(json_array_get(own->command, 0));
    if (!program)
        return fail(error, "%s: no command is set; add a line such as 'command: [./heat, -v]'",
                    KEY_PLACE(given, Settings, workload));
    for (size_t i = 0; i < LENGTH(starters); i++)
        if (text_equal(path_name(program), starters[i]))
            return fail(error,
                        "%s: clusterrun starts the ranks itself; leave out %s and its options",
                        KEY_PLACE(given, CommandSettings, command), starters[i]);
    if (!metrics_resolve(own, error))
        return fail_within(error, "%s", KEY_PLACE(given, CommandSettings, metrics));
    const char *templates_at = KEY_PLACE(given, CommandSettings, templates);
    if (own->in_place && json_array_size(own->templates) > 0)
        return fail(error,
                    "%s: a filled-in template would replace its original; set in_place=false",
                    templates_at);
    /* A plan is made without building, so the files need not be there yet. */
    if (json_array_size(own->build) > 0)
        return true;
    if (!inputs_check(own->files, planning->memo, error))
        return fail_within(error, "%s", KEY_PLACE(given, CommandSettings, files));
    json_auto_t *all = own->templates ? settings_json(settings) : NULL,
                *values = template_values(all);
    return !own->templates || template_files_check(own->templates, values, planning->memo, error) ||
           fail_within(error, "%s", templates_at);
}

/* Most programs are written for CUDA alone, and a job from before OpenCL keeps its layout. */
static bool runs_on(const Settings *settings, const GpuInfo *gpu, Error *why_not) {
    return gpu->api == GPU_CUDA || settings->api == gpu->api ||
           fail(why_not, "a command counts the %s only under api=opencl", gpu->name);
}

/* Neither the memory nor the work of the program is known. */
static MemoryNeed memory(const Settings *settings, double share, const GpuInfo *gpu) {
    (void)settings, (void)share, (void)gpu;
    return (MemoryNeed){0};
}

static double work(const Settings *settings) {
    (void)settings;
    return 0;
}

static json_t *filled(const json_t *template, const json_t *values) {
    Error unused; /* reading the job checked the names */
    AUTO_FREE char *text = template_fill(json_string_value(template), values, &unused);
    return json_text(text);
}

static json_t *make_argv(const CommandSettings *own, const json_t *values) {
    json_t *argv = json_array(), *word;
    size_t i;
    json_array_foreach (own->command, i, word)
        json_array_append_new(argv, i == 0 ? json_incref(word) : filled(word, values));
    return argv;
}

static const char *workdir(const Task *task) {
    return task->surroundings->workdir ? task->surroundings->workdir : task->folder;
}

static json_t *make_environment(const Task *task, json_t *for_gpu, const json_t *values) {
    const CommandSettings *own = task->settings->own;
    json_t *changes = json_pack("{so so ss}", "OMP_NUM_THREADS", json_sprintf("%d", task->threads),
                                "PWD", json_text(workdir(task)), "TERM", "dumb");
    json_object_update(changes, for_gpu);
    if (own->torch)
        torch_add_variables(task, changes);
    const char *name;
    json_t *value;
    json_object_foreach (own->env, name, value)
        json_object_set_new(changes, name, filled(value, values));
    /* Open MPI refuses to have the job's list of interfaces beside the launcher's. */
    if (json_has(changes, "OMPI_MCA_btl_tcp_if_exclude") &&
        !json_has(changes, "OMPI_MCA_btl_tcp_if_include"))
        json_set_text(changes, "OMPI_MCA_btl_tcp_if_include", NULL);
    /* The agent's own library, which some networks need, comes last in ours. */
    const char *ours = getenv("LD_PRELOAD"), *users = json_get_text(changes, "LD_PRELOAD");
    if (users && ours && strstr(ours, "/proc/"))
        json_object_set_new(changes, "LD_PRELOAD",
                            json_sprintf("%s:%s", users, strstr(ours, "/proc/")));
    const char *path = json_get_text(changes, "PATH");
    if (path)
        setenv("PATH", path, true); /* the program is looked up on our own PATH */
    return changes;
}

typedef struct {
    const Surroundings *surroundings;
    Searches metrics;
    Excerpt excerpt;
    Lines output, errors; /* in place of that, if it is attached */
} Readers;

static void flush_lines(Readers *readers) {
    lines_flush(&readers->output);
    lines_flush(&readers->errors);
}

static void read_output(void *context, bool on_stderr, const char *bytes, size_t size,
                        double seconds_in) {
    Readers *readers = context;
    if (size == 0) {
        if (readers->surroundings->shows_prompts)
            flush_lines(readers);
        return;
    }
    if (readers->surroundings->attached)
        lines_feed(on_stderr ? &readers->errors : &readers->output, bytes, size);
    else
        excerpt_feed(&readers->excerpt, bytes, size);
    metrics_feed(&readers->metrics, bytes, size, seconds_in);
}

static bool start(Task *task, json_t *for_gpu, json_t **finds, double *seconds, Error *error) {
    const CommandSettings *own = task->settings->own;
    json_auto_t *settings = settings_json(task->settings), *values = template_values(settings);
    Surroundings *surroundings = task->surroundings;
    template_add_placeholders(values,
                              (Placeholders){task->rank, task->host, surroundings->peers.hosts,
                                             surroundings->peers.master});
    json_auto_t *argv = make_argv(own, values);
    json_auto_t *environment = make_environment(task, for_gpu, values);
    Readers readers = {.surroundings = surroundings,
                       .excerpt = excerpt_begin(task),
                       .output.task = task,
                       .errors = {.task = task, .on_stderr = true}};
    Spawn spawn = {.argv = argv,
                   .environment = environment,
                   .folder = workdir(task),
                   .input = surroundings->input};
    ChildRun child = {.output = read_output,
                      .context = &readers,
                      .is_dismissed = surroundings->is_dismissed,
                      .errors_apart = surroundings->attached};
    bool ok = metrics_begin(&readers.metrics, own, error) && child_run(spawn, &child, error);
    *seconds = child.seconds;
    surroundings->exit_code = child.exit_code;
    flush_lines(&readers);
    excerpt_finish(&readers.excerpt);
    *finds = metrics_finish(&readers.metrics);
    metrics_free(&readers.metrics);
    return ok;
}

static ProgramOptions options(const Settings *settings) {
    const CommandSettings *own = settings->own;
    return (ProgramOptions){.restarts = own->restart,
                            .in_place = own->in_place,
                            .needs_port = own->torch,
                            .waits_for_first = own->wait_for == WAIT_FOR_FIRST,
                            .echo = own->echo};
}

const Workload command_workload = {
    .name = "command",
    .summary = "your own MPI, CUDA or plain program",
    .keys = keys,
    .settings_size = sizeof(CommandSettings),
    .resolve = resolve,
    .runs_on = runs_on,
    .memory = memory,
    .work = work,
    .program =
        &(const ExternalProgram){
            .start = start, .judge = metrics_judge, .build = build_all, .options = options},
};
