#include "workloads/settings.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/document.h"

#include <stdlib.h>

enum { MOST_INT = 1 << 20 }; /* small enough to multiply */

const Workload *settings_workload(const Settings *settings) {
    return workload_find(settings->workload);
}

const Key *settings_own_keys(const Settings *settings) {
    static const Key none[] = {{0}};
    return settings->own ? settings_workload(settings)->keys : none;
}

const Key *settings_key(const Settings *settings, const char *name) {
    const Key *key = key_find(common_keys, name);
    return key ? key : key_find(settings_own_keys(settings), name);
}

static Field field_of(const Key *key) {
    Field field = key->field;
    field.words = key->type == KEY_COUNT ? COUNT_WORDS : key->words;
    field.most = field.size == sizeof(int) ? MOST_INT : 0;
    if (field.type == FIELD_JSON)
        field.type = key->type == KEY_MAP ? FIELD_MAP : FIELD_TEXTS;
    return field;
}

/* The `index`th member, among the common keys, the workload's keys and then what it derives.
 * Returns the struct that has it, or NULL past the last. */
static void *member_at(const Settings *settings, int index, Field *field) {
    const Key *tables[] = {common_keys, settings_own_keys(settings)};
    for (size_t i = 0; i < LENGTH(tables); i++) {
        for (const Key *key = tables[i]; key->name; key++) {
            if (index-- > 0)
                continue;
            *field = field_of(key);
            return i == 0 ? (void *)settings : settings->own;
        }
    }
    const Field *derived = settings->own ? settings_workload(settings)->derived : NULL;
    if (!derived || !derived[index].name)
        return NULL;
    *field = derived[index];
    return settings->own;
}

static bool load(void *value, const json_t *json, Error *error) {
    Settings *settings = value;
    const char *name = json_get_text(json, NAME_OF(Settings, workload));
    if (!name)
        return fail(error, "workload is missing");
    settings->loaded = json_incref((json_t *)json); /* shared, so never changed */
    text_set(&settings->workload, name);
    if (workload_find(name))
        settings->own = memory_zeroed(1, workload_find(name)->settings_size);
    Field field;
    void *owner;
    for (int i = 0; (owner = member_at(settings, i, &field)); i++)
        if (!field_load(&field, owner, json_object_get(json, field.name), error))
            return false;
    return true;
}

static json_t *save(const void *value) {
    const Settings *settings = value;
    json_t *json = json_copy(settings->loaded);
    Field field;
    const void *owner;
    for (int i = 0; (owner = member_at(settings, i, &field)); i++) {
        const json_t *before = json_object_get(json, field.name);
        if (!field_is_set(&field, owner) && (!before || field_lacks_word(&field, before)))
            continue;
        json_auto_t *now = field_save(&field, owner);
        if (!json_equal(now, (json_t *)before)) /* equal values stay shared, for large sweeps */
            json_object_set_nocheck(json, field.name, now);
    }
    return json;
}

static void release(void *value) {
    Settings *settings = value;
    Field field;
    void *owner;
    /* The workload's name comes first, and is needed to the end. */
    for (int i = 1; (owner = member_at(settings, i, &field)); i++)
        field_free(&field, owner);
    text_set(&settings->workload, NULL);
    free(settings->own);
    json_decref(settings->loaded);
}

const Schema settings_schema = {sizeof(Settings), .load = load, .save = save, .release = release};

Settings settings_copy(const Settings *settings) {
    Settings copy;
    schema_copy(&settings_schema, &copy, settings);
    return copy;
}

void settings_free(Settings *settings) {
    schema_free(&settings_schema, settings);
}

json_t *settings_json(const Settings *settings) {
    return save(settings);
}

json_t *settings_value(const Settings *settings, const char *name) {
    json_t *before = json_object_get(settings->loaded, name);
    Field field;
    const void *owner;
    for (int i = 0; (owner = member_at(settings, i, &field)); i++)
        if (text_equal(field.name, name) &&
            (field_is_set(&field, owner) || (before && !field_lacks_word(&field, before))))
            return field_save(&field, owner);
    return json_incref(before);
}

static void *owner_of(const Settings *settings, const Key *key) {
    return key_find(common_keys, key->name) == key ? (void *)settings : settings->own;
}

json_t *settings_get(const Settings *settings, const Key *key) {
    Field field = field_of(key);
    return field_save(&field, owner_of(settings, key));
}

void settings_set(Settings *settings, const Key *key, json_t *value) {
    Field field = field_of(key);
    Error unused;
    field_load(&field, owner_of(settings, key), value, &unused);
    json_decref(value);
}

const char **settings_path(const Settings *settings, const Key *key) {
    return (const char **)(void *)((char *)settings->own + key->field.offset);
}

void settings_add_later_keys(const Settings *settings, json_t *json) {
    const Key *tables[] = {common_keys, settings_own_keys(settings)};
    Error unused;
    for (size_t i = 0; i < LENGTH(tables); i++)
        for (const Key *key = tables[i]; key->name; key++)
            if (key->formerly && !json_object_get(json, key->name))
                json_object_set_new(json, key->name,
                                    (key->gpu_only && settings->device == DEVICE_CPU) ||
                                            document_spells_null(key->formerly)
                                        ? json_null()
                                        : key_parse(key, key->formerly, NULL, &unused));
}

const Key *settings_later_choice(const Settings *settings) {
    for (const Key *key = settings_own_keys(settings); key->name; key++) {
        if (!key->formerly || text_equal(key->formerly, "auto"))
            continue;
        json_auto_t *value = settings_get(settings, key);
        if (key->type == KEY_CHOICE && text_equal(json_string_value(value), "auto"))
            return key;
    }
    return NULL;
}

const char *settings_predate(const Settings *settings) {
    for (const Key *key = settings_own_keys(settings); key->name; key++)
        if (key->changed_speed && !json_object_get(settings->loaded, key->name))
            return key->name;
    return NULL;
}

const Key *settings_command_key(const Settings *settings) {
    for (const Key *key = settings_own_keys(settings); key->name; key++)
        if (key->type == KEY_COMMAND)
            return key;
    return NULL;
}
