#include "plan/fingerprints.h"

#include "base/file.h"
#include "base/fingerprint.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "spec/inputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_at(const struct stat *file, const char *path) {
    struct stat other;
    return path && stat(path, &other) == 0 && file->st_dev == other.st_dev &&
           file->st_ino == other.st_ino;
}

/* A sweep's outputs go to runs/ instead. */
static bool is_output(const struct stat *file, const Result *result) {
    const Settings *settings = &result->runs.items[0].settings;
    for (const Key *key = settings_own_keys(settings); result->runs.count == 1 && key->name; key++)
        if (key->type == KEY_OUTPUT && is_at(file, *settings_path(settings, key)))
            return true;
    return false;
}

/* A path that one of a run's keys gives. */
typedef struct {
    const Key *key;
    json_t *path;
    char *name; /* in InputFiles.uses */
} Use;

typedef LIST(Use) Uses;

static Uses uses_of(const Run *run) {
    Uses uses = {0};
    for (const Key *key = settings_own_keys(&run->settings); key->name; key++) {
        json_auto_t *value = settings_get(&run->settings, key), *paths = inputs_of(key, value);
        size_t i;
        json_t *path;
        json_array_foreach (paths, i, path)
            LIST_ADD(uses, (Use){key, json_incref(path),
                                 text_format("%s %s", key->name, json_string_value(path))});
    }
    return uses;
}

static void uses_free(Uses *uses) {
    FOR_EACH (use, *uses) {
        json_decref(use->path);
        free(use->name);
    }
    free(uses->items);
}

#define AUTO_USES __attribute__((cleanup(uses_free)))

/* Its plain files as name -> path, without hidden ones, which are git's or an editor's. */
static json_t *files_of(const Use *use) {
    Error unused; /* planning has read them, and the run reports one that it cannot read */
    json_auto_t *paths = json_pack("[O]", use->path), *parts = inputs_by_name(paths, &unused);
    json_t *files = json_object(), *part;
    const char *name;
    json_object_foreach (parts, name, part) {
        const char *path = json_string_value(part);
        struct stat status;
        if (!strstr(path + json_string_length(use->path), "/.") && stat(path, &status) == 0 &&
            S_ISREG(status.st_mode))
            json_object_set(files, name, part);
    }
    return files;
}

static void add_files(InputFiles *files, const Result *result, const Job *job, int run,
                      const Use *use) {
    json_auto_t *parts = files_of(use), *indices = json_object();
    const char *name;
    json_t *part;
    json_object_foreach (parts, name, part) {
        const char *path = json_string_value(part);
        struct stat status = {0};
        stat(path, &status);
        bool in_folder = !json_equal(part, use->path);
        Error unused;
        InputFile file = {.label = text_format("run %d, %s", run + 1, use->key->name),
                          .path = text_copy(path),
                          .fingerprint =
                              path_is_our_stream(path) ? NULL : fingerprint_of(path, &unused),
                          .may_change = in_folder || is_output(&status, result),
                          .may_change_at_first = use->key->type == KEY_INPUTS};
        if (use->key->type == KEY_INPUTS)
            text_append(&file.label, ": %s", name);
        /* --resume judges the job file by its keys, so that one such as `timeout` can be edited. */
        bool is_job = in_folder && is_at(&status, job->path);
        json_set_text(files->inputs, file.label, is_job ? NULL : file.fingerprint);
        json_set_count(indices, path, files->all.count);
        LIST_ADD(files->all, file);
    }
    json_object_set(files->uses, use->name, indices);
}

/* Each file is listed under the first run that reads it. */
InputFiles fingerprints_take(Result *result, const Job *job) {
    InputFiles files = {.uses = json_object(), .inputs = json_object(), .dropped = json_object()};
    json_decref(result->inputs);
    result->inputs = json_incref(files.inputs);
    for (int run = 0; run < result->runs.count; run++) {
        AUTO_USES Uses uses = uses_of(&result->runs.items[run]);
        FOR_EACH (use, uses)
            if (!json_has(files.uses, use->name))
                add_files(&files, result, job, run, use);
    }
    return files;
}

void fingerprints_free(InputFiles *files) {
    FOR_EACH (file, files->all) {
        free(file->label);
        free(file->path);
        free(file->fingerprint);
    }
    free(files->all.items);
    json_decref(files->uses);
    json_decref(files->inputs);
    json_decref(files->dropped);
    *files = (InputFiles){0};
}

static void stop_watching(InputFiles *files, InputFile *file) {
    file->has_changed = true;
    json_set_text(files->inputs, file->label, NULL);
    json_set_text(files->dropped, file->label, NULL);
}

/* Notes a change that is allowed, and is true for any other. */
static bool changed_wrongly(InputFiles *files, InputFile *file) {
    if (!file->fingerprint || file->has_changed)
        return false;
    Error unused;
    AUTO_FREE char *now = fingerprint_of(file->path, &unused);
    if (text_equal(now, file->fingerprint))
        return false;
    if (!file->may_change)
        return now || !signals_caught(); /* which cuts reading short */
    stop_watching(files, file);
    return false;
}

bool fingerprints_check_before(InputFiles *files, Run *run, Error *error) {
    AUTO_USES Uses uses = uses_of(run);
    json_auto_t *different = json_array();
    FOR_EACH (use, uses) {
        json_auto_t *present = files_of(use);
        json_t *indices = json_object_get(files->uses, use->name), *value;
        const char *key;
        json_object_foreach (indices, key, value) {
            InputFile *file = &files->all.items[json_integer_value(value)];
            if (changed_wrongly(files, file))
                return fail(error,
                            "%s has changed since the job began, so the job stops here; put it "
                            "back and go on with --resume, or start a new job",
                            file->path);
            if (file->has_changed)
                json_append_text(different, file->path);
        }
        json_object_foreach (present, key, value)
            if (!json_has(indices, json_string_value(value)))
                json_array_append(different, value);
    }
    if (json_array_size(different) > 0)
        run_warn(run, "%s%s changed since the job began, so runs may have had different inputs",
                 json_string_value(json_array_get(different, 0)),
                 json_array_size(different) > 1 ? " and other files have" : " has");
    return true;
}

void fingerprints_check_after(InputFiles *files, Run *run) {
    AUTO_USES Uses uses = uses_of(run);
    FOR_EACH (use, uses) {
        const char *path;
        json_t *index;
        json_object_foreach (json_object_get(files->uses, use->name), path, index) {
            InputFile *file = &files->all.items[json_integer_value(index)];
            if (changed_wrongly(files, file)) {
                run_warn(run, "%s changed while this run was under way", path);
                if (file->may_change_at_first)
                    stop_watching(files, file);
            }
            file->may_change_at_first = false;
        }
    }
}

void fingerprints_drop_written(InputFiles *files) {
    FOR_EACH (file, files->all)
        if (file->may_change)
            changed_wrongly(files, file);
}

bool fingerprints_match(Result *result, InputFiles files, const Result *earlier, Error *error) {
    json_auto_t *paths = json_object();
    FOR_EACH (file, files.all)
        json_set_text(paths, file->label, file->path);
    const char *label;
    json_t *before;
    json_object_foreach (earlier->inputs, label, before) {
        const char *path = json_get_text(paths, label);
        if (json_is_null(before))
            json_object_set(result->inputs, label, before);
        else if (!path)
            return fail(error, "%s is gone; put it back, or start a new job", label);
        else if (json_has(result->inputs, label) &&
                 !json_equal(json_object_get(result->inputs, label), before))
            return fail(
                error, "%s has changed since the job began; put it back, or start a new job", path);
    }
    return true;
}
