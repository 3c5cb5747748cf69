#include "workloads/command/build.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/tail.h"
#include "base/text.h"
#include "spec/inputs.h"
#include "spec/template.h"
#include "workloads/command/child.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { QUOTED_BYTES = 1200 };

static const json_t *words_of(const JobRun *run) {
    return json_object_get(run->settings, BUILD_KEY);
}

/* As it would be typed. Empty for a run with no build. */
static char *line_of(const JobRun *run) {
    char *line = text_copy("");
    for (size_t i = 0; i < json_array_size(words_of(run)); i++) {
        AUTO_FREE char *word = text_for_shell(json_string_value(json_array_get(words_of(run), i)));
        text_append(&line, "%s%s", i ? " " : "", word);
    }
    return line;
}

typedef struct {
    FILE *log;
    Tail last;
} Transcript;

static void take_output(void *context, bool on_stderr, const char *bytes, size_t size,
                        double seconds_in) {
    (void)on_stderr, (void)seconds_in;
    Transcript *transcript = context;
    fwrite(bytes, 1, size, transcript->log);
    if (size > 0)
        tail_add(&transcript->last, bytes, size);
}

static bool run_build(const JobRun *run, const char *folder, FILE *log, Error *error) {
    AUTO_FREE char *line = line_of(run), *safe = text_for_terminal(line);
    fprintf(log, "Building: %s\n", safe);
    json_auto_t *environment = json_pack("{ss so}", "TERM", "dumb", "PWD", json_text(folder));
    Transcript transcript = {.log = log, .last.most = QUOTED_BYTES};
    ChildRun child = {.output = take_output, .context = &transcript};
    bool ok =
        child_run((Spawn){.argv = words_of(run), .environment = environment, .folder = folder},
                  &child, error);
    size_t size;
    const char *last = tail_bytes(&transcript.last, &size);
    AUTO_FREE char *words = text_format("%.*s", (int)size, size ? last : "");
    tail_free(&transcript.last);
    return ok || fail(error, "%s: the build failed: %s%s%s", json_get_text(run->given, BUILD_KEY),
                      error->text, size ? BUILD_OUTPUT_FOLLOWS : "", text_trim(words));
}

/* One of a run's inputs: a path in a list of its settings. */
typedef struct {
    const Key *key;
    json_t *list;
    size_t index;
} Input;

typedef LIST(Input) Inputs;

static const char *path_of(const Input *input) {
    return json_string_value(json_array_get(input->list, input->index));
}

static Inputs inputs_of_run(const JobRun *run) {
    Inputs inputs = {0};
    for (const Key *key = workload_find("command")->keys; key->name; key++) {
        json_t *list = json_object_get(run->settings, key->name);
        json_auto_t *paths = inputs_of(key, list);
        for (size_t i = 0; i < json_array_size(paths); i++)
            LIST_ADD(inputs, (Input){key, list, i});
    }
    return inputs;
}

/* The same folder every time, so that --resume and compare find the same paths. Tables show its
 * last part, which tells the builds apart. */
static char *copies_folder(const char *line, const char *path, Error *error) {
    AUTO_FREE char *builds = folder_in_cache("builds", error);
    AUTO_FREE char *identity = text_format("%s\n%s", line, path),
                   *label = text_format("%.60s", line);
    for (char *c = label; *c; c++)
        *c = isalnum((unsigned char)*c) || strchr("=-", *c) ? *c : '_';
    return builds ? text_format("%s/%016" PRIx64 "/%s", builds, text_hash(identity), label) : NULL;
}

/* Returns the copy's path, under which it has the same name in a run's folder. */
static json_t *copy_aside(const char *line, const char *path, Error *error) {
    AUTO_FREE char *folder = copies_folder(line, path, error);
    json_auto_t *paths = json_pack("[s]", path),
                *parts = folder ? inputs_by_name(paths, error) : NULL;
    if (!parts)
        return NULL;
    if (json_object_size(parts) > 1) /* a folder, which may have had other files last time */
        folder_remove(folder);
    const char *name;
    json_t *part;
    json_object_foreach (parts, name, part) {
        AUTO_FREE char *copy = path_absolute(folder, name), *parent = path_folder(copy);
        if (!folder_make(parent, error) ||
            (!text_ends_with(name, "/") && !file_copy(json_string_value(part), copy, error)))
            return NULL;
    }
    AUTO_FREE char *copy = input_path(input_name(path), folder);
    return json_text(copy);
}

/* After the run's build. `copies` has those made since that: path -> the copy's. */
static bool settle_inputs(const JobRun *run, const char *line, const json_t *builds_of_path,
                          json_t *copies, Error *error) {
    Inputs inputs = inputs_of_run(run);
    bool ok = true;
    FOR_EACH (input, inputs) {
        const char *path = path_of(input);
        ok = ok && input_check_file(input->key, path, error);
        if (!ok || json_array_size(json_object_get(builds_of_path, path)) < 2)
            continue;
        ok = json_has(copies, path) ||
             json_object_set_new(copies, path, copy_aside(line, path, error)) == 0;
        if (ok)
            json_array_set_new(input->list, input->index, json_copy(json_object_get(copies, path)));
    }
    free(inputs.items);
    return ok || fail_within(error, "%s: after the build", json_get_text(run->given, BUILD_KEY));
}

bool build_all(JobRuns runs, const char *folder, FILE *log, Error *error) {
    json_auto_t *runs_of_line = json_object(), *builds_of_path = json_object();
    FOR_EACH (run, runs) {
        if (json_array_size(words_of(run)) == 0)
            continue;
        AUTO_FREE char *line = line_of(run);
        json_array_append_new(json_list_under(runs_of_line, line), json_integer(run - runs.items));
        Inputs inputs = inputs_of_run(run);
        FOR_EACH (input, inputs)
            json_append_once(json_list_under(builds_of_path, path_of(input)), line);
        free(inputs.items);
    }
    const char *line;
    json_t *numbers;
    json_object_foreach (runs_of_line, line, numbers) {
        json_auto_t *copies = json_object();
        for (size_t i = 0; i < json_array_size(numbers); i++) {
            const JobRun *run = &runs.items[json_integer_value(json_array_get(numbers, i))];
            if ((i == 0 && !run_build(run, folder, log, error)) ||
                !settle_inputs(run, line, builds_of_path, copies, error))
                return false;
        }
    }
    return true;
}
