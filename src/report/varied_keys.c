/* Finds the settings that differ between runs, by which tables and plots name them. */
#include "report/words.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/tables.h"
#include "spec/template.h"

#include <limits.h>
#include <string.h>

static size_t count_wordings(const json_t *values, int folders) {
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(values); i++) {
        AUTO_FREE char *words = words_for_setting(json_array_get(values, i), folders);
        json_object_set_new(seen, words, json_true());
    }
    return json_object_size(seen);
}

static int folders_needed(Runs runs, const char *key) {
    json_auto_t *values = json_array();
    FOR_EACH (run, runs) {
        json_auto_t *value = words_setting_named(&run->settings, key);
        if (json_is_string(value) || json_is_array(value)) /* no other has a path */
            json_array_append(values, value);
    }
    size_t in_full = count_wordings(values, INT_MAX);
    int folders = 0;
    while (count_wordings(values, folders) < in_full)
        folders++;
    return folders;
}

static bool follows_from_vars(Runs runs, const char *key) {
    json_auto_t *by_vars = json_object();
    FOR_EACH (run, runs) {
        json_auto_t *vars = settings_value(&run->settings, VARS_KEY),
                    *value = settings_value(&run->settings, key);
        AUTO_FREE char *words = words_for_setting(vars, 0);
        if (!json_object_get(by_vars, words))
            json_object_set(by_vars, words, value);
        else if (!json_equal(json_object_get(by_vars, words), value))
            return false;
    }
    return true;
}

/* Each build's words and copies of its files are long, and say no more than the vars that they came
 * from. */
static void drop_what_builds_add(Runs runs, json_t *varied) {
    if (!json_has(varied, BUILD_KEY) || !follows_from_vars(runs, BUILD_KEY))
        return;
    json_object_del(varied, BUILD_KEY);
    FOR_EACH (run, runs)
        for (const Key *key = settings_own_keys(&run->settings); key->name; key++)
            if (key_holds_list(key) && json_has(varied, key->name) &&
                follows_from_vars(runs, key->name))
                json_object_del(varied, key->name);
}

/* With each entry of a map that can be swept as a key of its own. */
static json_t *flat_settings(const Settings *settings) {
    json_auto_t *all = settings_json(settings);
    json_t *flat = json_object(), *value, *entry;
    const char *name, *field;
    json_object_foreach (all, name, value) {
        const Key *key = key_find(settings_own_keys(settings), name);
        if (!key || key->type != KEY_MAP) {
            json_object_set(flat, name, value);
            continue;
        }
        json_object_foreach (key->never_swept ? NULL : value, field, entry) {
            AUTO_FREE char *path = text_format("%s.%s", name, field);
            json_object_set(flat, path, entry);
        }
    }
    return flat;
}

/* A skipped run still has words such as `auto` and `all` where the others have what they came to.
 * But a choice such as api=cuda is the user's own, and may be all that tells it from the others. */
static bool is_unsettled(const Run *run, const char *name, const json_t *value) {
    if (run->status != STATUS_SKIPPED || text_equal(name, NAME_OF(Settings, device)))
        return false;
    const Key *key = key_find(common_keys, name);
    key = key ? key : key_find(settings_own_keys(&run->settings), name);
    const char *word = json_string_value(value);
    return word ? !key || key->type != KEY_CHOICE || text_equal(word, "auto") : json_is_null(value);
}

json_t *words_varied_keys(Runs runs) {
    json_auto_t *first_seen = json_object(), *differs = json_object(), *times_seen = json_object();
    json_t *varied = json_object(), *value;
    const char *key;
    FOR_EACH (run, runs) {
        json_auto_t *all = flat_settings(&run->settings);
        json_object_foreach (all, key, value) {
            if (strchr(key, '.'))
                json_set_count(times_seen, key, json_get_count(times_seen, key) + 1);
            else if (is_unsettled(run, key, value))
                continue;
            if (!json_object_get(first_seen, key))
                json_object_set(first_seen, key, value);
            else if (!json_equal(json_object_get(first_seen, key), value))
                json_object_set_new(differs, key, json_true());
        }
    }
    json_object_foreach (times_seen, key, value)
        if (json_integer_value(value) < runs.count)
            json_object_set_new(differs, key, json_true());
    json_object_foreach (differs, key, value)
        json_set_count(varied, key, folders_needed(runs, key));
    drop_what_builds_add(runs, varied);
    FOR_EACH (run, runs)
        if (runs.count > 1 && run_is_mixed(run))
            json_set_count(varied, PRECISION_KEY, 0);
    return varied;
}
