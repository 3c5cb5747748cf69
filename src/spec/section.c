#include "spec/section.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* One piece of text: a key's value, a word of its list, or its map's entry of this name. */
static json_t *read_text(const Key *key, const char *name, const Item *item, const char *folder,
                         Error *error) {
    json_t *value = NULL;
    if (item->kind == ITEM_TEXT && key->type != KEY_SECTION) {
        if (!key->check || key->check(name, item->text, error))
            value = key_parse(key, item->text, folder, error);
    } else if (item->kind == ITEM_MAP && (key->takes_vars || key->type == KEY_MAP)) {
        error_set(error,
                  "%s holds a map where text should be; braces need quotes, as in \"{size}\"",
                  name);
    } else if (key->type == KEY_MAP) {
        error_set(error, "%s must be text, not a list; brackets need quotes, as in '[0-9]+'", name);
    } else {
        AUTO_FREE char *accepted = key_describe(key);
        error_set(error, "%s must be %s, not %s", key->name,
                  key->type == KEY_LIST ? "a list of words" : accepted,
                  item->kind == ITEM_MAP    ? "a map"
                  : item->kind == ITEM_LIST ? "a list"
                                            : "one value");
    }
    if (!value)
        item_blame(item, error);
    return value;
}

json_t *section_read_entry(const Key *key, const char *name, const Item *item, Error *error) {
    if (!key->fields || item->kind != ITEM_MAP)
        return read_text(key, name, item, NULL, error);
    const Item *first = item_named(item, key->fields->name);
    if (!first || first->is_null) {
        error_set(
            error, "%s needs a %s, as in {%s: '...', %s: ...}; braces in the %s itself need quotes",
            name, key->fields->name, key->fields->name, key->fields[1].name, key->fields->name);
        item_blame(item, error);
        return NULL;
    }
    json_auto_t *checked = read_text(key, name, first, NULL, error);
    return checked ? section_read(key->fields, item, NULL, error) : NULL;
}

json_t *section_read_value(const Key *key, const Item *item, const char *folder, Error *error) {
    bool empty = item->is_null || (item->kind == ITEM_TEXT && !*item->text);
    if (key->type == KEY_SECTION && (item->kind == ITEM_MAP || empty))
        return section_read(key->fields, item, folder, error);
    if (!key_holds_list(key))
        return read_text(key, key->name, item, folder, error);
    json_auto_t *list = json_array();
    size_t count = item->kind == ITEM_LIST ? item->count : !empty;
    for (size_t i = 0; i < count; i++) {
        const Item *word = item->kind == ITEM_LIST ? item->children[i] : item;
        if (json_array_append_new(list, read_text(key, key->name, word, folder, error)) != 0)
            return NULL;
    }
    return json_incref(list);
}

static bool read_pair(const Key *table, Item *const pair[2], const char *folder, json_t *values,
                      Error *error) {
    const Key *key = key_find(table, pair[0]->text);
    if (!key) {
        const char *nearest = NULL;
        key_find_nearest(table, pair[0]->text, &nearest);
        return section_refuse_key(pair[0], nearest, error);
    }
    if (json_object_get(values, key->name))
        return fail_at(pair[0], error, "'%s' is repeated; keep one", key->name);
    if (pair[1]->is_null && key->type != KEY_SECTION)
        return true;
    json_t *value = section_read_value(key, pair[1], folder, error);
    return json_object_set_new(values, key->name, value) == 0;
}

json_t *section_read(const Key *table, const Item *map, const char *folder, Error *error) {
    json_auto_t *values = json_object();
    for (size_t i = 0; i < map->count; i += 2)
        if (!read_pair(table, &map->children[i], folder, values, error))
            return NULL;
    return json_incref(values);
}

bool section_expect_map(const Item *item, const char *example, Error *error) {
    return item->kind == ITEM_MAP ||
           fail_at(item, error,
                   "expected keys with values, each with a colon and a space, as in '%s'", example);
}

bool section_refuse_key(const Item *name, const char *nearest, Error *error) {
    if (strstr(name->text, "\xc2\xa0"))
        return fail_at(name, error, "'%.60s' holds a no-break space; type a plain one", name->text);
    if (nearest)
        return fail_at(name, error, "unknown key '%.60s'; did you mean '%s'?", name->text, nearest);
    return fail_at(name, error, "unknown key '%.60s'; 'clusterrun help' lists the keys",
                   name->text);
}
