#include "plan/fingerprints.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/transfer.h"
#include "spec/inputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_our_stream(const struct stat *file) {
    struct stat stream;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &stream) == 0 && is_same_file(file, &stream))
            return true;
    return false;
}

static bool is_output(const struct stat *file, const Settings *settings) {
    struct stat output;
    for (const Key *key = settings_own_keys(settings); key->name; key++)
        if (key->type == KEY_OUTPUT && *settings_path(settings, key) &&
            stat(*settings_path(settings, key), &output) == 0 && is_same_file(file, &output))
            return true;
    return false;
}

static char *stamp_of(const char *path) {
    struct stat status = {0};
    stat(path, &status);
    return text_format("%lld %lld %ld", (long long)status.st_size, (long long)status.st_ctim.tv_sec,
                       status.st_ctim.tv_nsec);
}

/* The job may write an input that is an output too, and whatever a folder holds, such as logs. */
static void add_files(InputFiles *files, Result *result, int run, const Key *key, json_t *given) {
    Error unused; /* planning has read them, and the run reports one that it cannot read */
    json_auto_t *paths = json_pack("[O]", given), *parts = inputs_by_name(paths, &unused);
    const char *name;
    json_t *part;
    json_object_foreach (parts, name, part) {
        const char *path = json_string_value(part);
        struct stat status;
        bool hidden = strstr(path + json_string_length(given), "/."); /* git's, or an editor's */
        if (hidden || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        InputFile file = {text_format("run %d, %s", run + 1, key->name), text_copy(path), NULL};
        if (key->type == KEY_INPUTS)
            text_append(&file.label, ": %s", name);
        if (!json_equal(part, given) || is_output(&status, &result->runs.items[run].settings))
            file.stamp = stamp_of(path);
        AUTO_FREE char *fingerprint =
            is_our_stream(&status) ? NULL : transfer_fingerprint(path, &unused);
        json_set_text(result->inputs, file.label, fingerprint);
        LIST_ADD(*files, file);
    }
}

/* Each file is listed under the first run that reads it. */
InputFiles fingerprints_take(Result *result) {
    InputFiles files = {0};
    json_auto_t *seen = json_object();
    json_decref(result->inputs);
    result->inputs = json_object();
    for (int run = 0; run < result->runs.count; run++) {
        const Settings *settings = &result->runs.items[run].settings;
        for (const Key *key = settings_own_keys(settings); key->name; key++) {
            json_auto_t *value = settings_get(settings, key), *paths = inputs_of(key, value);
            size_t i;
            json_t *path;
            json_array_foreach (paths, i, path) {
                AUTO_FREE char *use = text_format("%s %s", key->name, json_string_value(path));
                if (!json_has(seen, use))
                    add_files(&files, result, run, key, path);
                json_object_set_new(seen, use, json_true());
            }
        }
    }
    return files;
}

void fingerprints_free(InputFiles *files) {
    FOR_EACH (file, *files) {
        free(file->label);
        free(file->path);
        free(file->stamp);
    }
    free(files->items);
    *files = (InputFiles){0};
}

void fingerprints_drop_written(Result *result, InputFiles files, json_t *changed) {
    FOR_EACH (file, files) {
        AUTO_FREE char *now = file->stamp ? stamp_of(file->path) : NULL;
        if (now && !text_equal(now, file->stamp) && json_has(result->inputs, file->label)) {
            json_set_text(result->inputs, file->label, NULL);
            json_set_text(changed, file->label, NULL);
        }
    }
}

bool fingerprints_match(Result *result, InputFiles files, const Result *earlier, Error *error) {
    json_auto_t *paths = json_object();
    FOR_EACH (file, files)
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
