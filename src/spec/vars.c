#include "spec/vars.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/inputs.h"
#include "spec/template.h"

#include <string.h>

static void add_declared(json_t *names, const Item *map) {
    const Item *vars = item_named(map, VARS_KEY);
    for (size_t i = 0; vars && vars->kind == ITEM_MAP && i < vars->count; i += 2)
        json_object_set_new(names, vars->children[i]->text, json_true());
}

json_t *vars_declared(const Item *root) {
    json_t *names = json_object();
    const Item *cases = item_named(root, "cases");
    add_declared(names, root);
    for (size_t i = 0; cases && i < cases->count; i++)
        add_declared(names, cases->children[i]);
    return names;
}

static bool item_uses(const Item *item, const char *name) {
    for (size_t i = 0; i < item->count; i++)
        if (item_uses(item->children[i], name))
            return true;
    return template_uses(item->text, name);
}

bool vars_is_used(const Layer *layer, const char *name) {
    FOR_EACH (entry, *layer)
        if (entry->key->takes_vars && item_uses(entry->value, name))
            return true;
    return false;
}

static bool check_names(const Item *item, const json_t *values, Error *error) {
    for (size_t i = 0; i < item->count; i++)
        if (!check_names(item->children[i], values, error))
            return false;
    AUTO_FREE char *filled = template_fill(item->text, values, error);
    if (!filled)
        item_blame(item, error);
    return filled != NULL;
}

static json_t *settle_word(const Entry *entry, const char *text, const json_t *settings,
                           Error *error) {
    bool is_build = text_equal(entry->key->name, BUILD_KEY);
    AUTO_FREE char *filled = template_fill(text, json_object_get(settings, VARS_KEY), error);
    if (!filled) {
        error_prefix(error, "%s: %s can use only vars", entry->key->name,
                     is_build ? "its words" : "a path");
        return NULL;
    }
    if (is_build)
        return json_text(filled);
    if (!*filled) {
        error_set(error, "%s has an empty name where a file's should be", entry->key->name);
        return NULL;
    }
    if (entry->key->type == KEY_COMMAND && !strchr(filled, '/'))
        return json_text(filled);
    AUTO_FREE char *path = input_path(filled, entry->folder);
    bool may_be_built = json_array_size(json_object_get(settings, BUILD_KEY)) > 0;
    return may_be_built || input_check_file(entry->key, path, error) ? json_text(path) : NULL;
}

bool vars_apply(const Entry *entry, json_t *settings, Error *error) {
    const Key *key = entry->key;
    json_auto_t *values = template_values(settings);
    template_add_placeholders(values, (Placeholders){0, "", "", ""});
    if (!check_names(entry->value, values, error))
        return false;
    if (!key_holds_list(key))
        return true;
    json_t *words = json_copy(json_object_get(settings, key->name)); /* other runs share it */
    json_object_set_new(settings, key->name, words);
    if (key->type == KEY_COMMAND && json_array_size(words) == 0)
        return fail_at(entry->value, error, "%s needs a program, as in [./heat, --size, 100]",
                       key->name);
    for (size_t i = 0; i < (key->type == KEY_COMMAND ? 1 : json_array_size(words)); i++) {
        json_t *path =
            settle_word(entry, json_string_value(json_array_get(words, i)), settings, error);
        if (json_array_set_new(words, i, path) != 0) {
            item_blame(entry->value, error);
            return false;
        }
    }
    return true;
}
