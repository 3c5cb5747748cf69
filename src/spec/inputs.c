#include "spec/inputs.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_INPUTS = 10000 };

json_t *inputs_of(const Key *key, const json_t *value) {
    if (key->type == KEY_INPUTS && json_is_array(value))
        return json_copy((json_t *)value);
    const json_t *one = key->type == KEY_COMMAND ? json_array_get(value, 0)
                        : key->type == KEY_INPUT ? value
                                                 : NULL;
    return json_is_string(one) && json_string_value(one)[0] == '/' ? json_pack("[O]", one)
                                                                   : json_array();
}

static bool has_dot_dot(const char *name) {
    return text_equal(name, "..") || text_starts_with(name, "../") || strstr(name, "/../") ||
           text_ends_with(name, "/..");
}

const char *input_name(const char *path) {
    const char *name = NULL;
    for (const char *mark = path; (mark = strstr(mark, "/./")); mark += 2)
        name = mark + 2 + strspn(mark + 2, "/");
    return name && !has_dot_dot(name) ? name : path_name(path);
}

char *input_path(const char *text, const char *folder) {
    AUTO_FREE char *copy = text_copy(text);
    for (size_t length = strlen(copy); length > 1 && copy[length - 1] == '/';)
        copy[--length] = '\0';
    const char *name = copy;
    while (text_starts_with(name, "./"))
        name += 1 + strspn(name + 1, "/");
    AUTO_FREE char *plain = key_path(name, folder);
    if (text_equal(name, "."))
        return text_format("%s/.", plain);
    if (strchr("/~", name[0]) || has_dot_dot(name) || text_equal(input_name(plain), name))
        return text_copy(plain);
    AUTO_FREE char *start = key_path(".", folder);
    return text_format("%s/./%s", start, name);
}

bool input_check_file(const Key *key, const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return fail(error, "%s: cannot read %s: %s%s", key->name, path, strerror(errno),
                    key->type == KEY_COMMAND && strchr(input_name(path), ' ')
                        ? "; write each word apart, as in [./heat, --size, 100]"
                        : "");
    if (!S_ISREG(status.st_mode) && !(key->type == KEY_INPUTS && S_ISDIR(status.st_mode)))
        return fail(error, "%s: %s is not a plain file", key->name, path);
    return key->type != KEY_COMMAND || access(path, X_OK) == 0 ||
           fail(error, "%s: %s is not executable; use chmod +x, or put its interpreter first",
                key->name, path);
}

const char *input_in_argument(const char *word, const char *folder) {
    AUTO_FREE char *path = path_absolute(folder, word);
    return strchr(word, '=') && !path_exists(path) ? strchr(word, '=') + 1 : word;
}

bool input_is_below(const char *path) {
    return path[0] != '/' && path[strspn(path, "./")] && !has_dot_dot(path);
}

static bool add_named(json_t *inputs, const char *name, const char *path, Error *error) {
    const char *other = json_get_text(inputs, name);
    AUTO_FREE char *real = realpath(path, NULL), *other_real = other ? realpath(other, NULL) : NULL;
    if (other && !text_equal(real, other_real) && !text_ends_with(name, "/"))
        return fail(error, "%s and %s would both be %s in the run's folder", other, path, name);
    if (access(path, R_OK) != 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    if (json_object_size(inputs) == MOST_INPUTS)
        return fail(error, "there are more than the limit of %d files", MOST_INPUTS);
    return json_object_set_new(inputs, name, json_string(path)) == 0 ||
           fail(error, "the name of %s is not UTF-8 text; rename it", path);
}

/* With `files: [.]`, each job would otherwise take along all earlier results, and its own. */
static bool is_result_folder(const char *path) {
    AUTO_FREE char *job = text_format("%s/job.yaml", path);
    AUTO_FREE char *result = text_format("%s/result.json", path);
    return access(job, F_OK) == 0 && access(result, F_OK) == 0;
}

static bool add_input(json_t *inputs, const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return add_named(inputs, input_name(path), path, error);
    if (has_dot_dot(path_name(path)))
        return fail(error, "give the folder %s by its name", path);
    json_auto_t *below = tree_list_except(path, is_result_folder, MOST_INPUTS, error);
    if (!below)
        return false;
    bool at_top = text_equal(input_name(path), ".");
    AUTO_FREE char *folder = at_top ? text_copy("") : text_format("%s/", input_name(path));
    if (!at_top)
        json_array_insert_new(below, 0, json_string(""));
    size_t i;
    json_t *part;
    json_array_foreach (below, i, part) {
        AUTO_FREE char *name = text_format("%s%s", folder, json_string_value(part));
        AUTO_FREE char *whole = text_format("%s/%s", path, json_string_value(part));
        if (!add_named(inputs, name, whole, error))
            return false;
    }
    return true;
}

json_t *inputs_by_name(const json_t *paths, Error *error) {
    json_auto_t *inputs = json_object();
    for (size_t i = 0; i < json_array_size(paths); i++)
        if (!add_input(inputs, json_string_value(json_array_get(paths, i)), error))
            return NULL;
    return json_incref(inputs);
}

static bool count_inputs(const json_t *paths, Memo *memo, size_t *count, Error *error) {
    AUTO_FREE char *name = json_dumps(paths, JSON_COMPACT);
    if (memo_get(memo, name, count, sizeof *count))
        return true;
    json_auto_t *inputs = inputs_by_name(paths, error);
    if (!inputs)
        return false;
    *count = json_object_size(inputs);
    memo_put(memo, name, count, sizeof *count);
    return true;
}

/* Whether a folder among the named paths holds something else under this path's name. */
static bool is_shadowed(const char *path, const json_t *by_name) {
    const char *name = input_name(path);
    for (const char *end = name; end && *end; end = strchr(end + 1, '/')) {
        AUTO_FREE char *above = text_format("%.*s", (int)(end - name), name);
        const char *folder = json_get_text(by_name, *above ? above : ".");
        AUTO_FREE char *inside = folder ? text_format("%s/%s", folder, end) : NULL;
        AUTO_FREE char *other = inside ? realpath(inside, NULL) : NULL;
        AUTO_FREE char *real = other ? realpath(path, NULL) : NULL;
        if (other && !text_equal(real, other))
            return true;
    }
    return false;
}

/* Each path is checked alone, and the list as a whole only where two may meet. */
bool inputs_check(const json_t *paths, Memo *memo, Error *error) {
    json_auto_t *by_name = json_object();
    size_t total = 0, count, i;
    json_t *path;
    json_array_foreach (paths, i, path) {
        json_auto_t *alone = json_pack("[O]", path);
        if (!count_inputs(alone, memo, &count, error))
            return false;
        total += count;
        json_object_set(by_name, input_name(json_string_value(path)), path);
    }
    bool may_fail = total > MOST_INPUTS || json_object_size(by_name) < json_array_size(paths);
    json_array_foreach (paths, i, path)
        may_fail = may_fail || is_shadowed(json_string_value(path), by_name);
    return !may_fail || count_inputs(paths, memo, &count, error);
}
