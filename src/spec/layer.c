#include "spec/layer.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/inputs.h"
#include "spec/section.h"
#include "spec/tables.h"
#include "spec/template.h"

#include <string.h>

const Key *layer_key_find(const char *name, const WorkloadKeys *workloads) {
    const Key *key = common_key_find(name);
    for (; !key && workloads->name; workloads++)
        key = key_find(workloads->keys, name);
    return key;
}

static bool refuse_unknown(const Item *name, const WorkloadKeys *workloads, Error *error) {
    const char *nearest = NULL;
    key_find_nearest(common_keys, name->text, &nearest);
    key_find_nearest(job_keys, name->text, &nearest);
    for (; workloads->name; workloads++)
        key_find_nearest(workloads->keys, name->text, &nearest);
    return section_refuse_key(name, nearest, error);
}

bool entry_unsets(const Entry *entry) {
    return !entry->field && entry->value->is_null && *entry->value->text;
}

static bool clash(const Entry *a, const Entry *b) {
    return (text_equal(a->key->name, b->key->name) &&
            (!a->field || text_equal(a->field, b->field))) ||
           (text_equal(a->key->exclusive_group, b->key->exclusive_group) && !entry_unsets(a) &&
            !entry_unsets(b));
}

static int find_clash(const Layer *layer, const Entry *entry) {
    int i = 0;
    while (i < layer->count && !clash(&layer->items[i], entry))
        i++;
    return i;
}

static bool add_entry(Layer *layer, Entry entry, Error *error) {
    const Key *key = entry.key;
    int earlier = find_clash(layer, &entry);
    if (earlier < layer->count) {
        const Entry *other = &layer->items[earlier];
        AUTO_FREE char *place = item_place(other->name);
        if (other->key == key)
            return fail_at(entry.name, error, "'%.60s' is repeated (first at %s); keep one",
                           entry.field ? entry.field : key->name, place);
        return fail_at(entry.name, error, "%s and %s (%s) both set the %s; keep one", key->name,
                       other->key->name, place, key->exclusive_group);
    }
    if (layer->count == LAYER_MOST_ENTRIES)
        return fail_at(entry.name, error, "this passes the limit of %d keys and names in maps",
                       LAYER_MOST_ENTRIES);
    layer->items[layer->count++] = entry;
    return true;
}

static bool add_map(Layer *layer, const Key *key, const Item *map, Error *error) {
    if (map->kind == ITEM_LIST || (*map->text && !map->is_null))
        return fail_at(map, error,
                       "%s must be a map, as in {NAME: VALUE} or, on the command line, "
                       "%s.NAME=VALUE",
                       key->name, key->name);
    for (size_t i = 0; i < map->count; i += 2) {
        const Item *name = map->children[i];
        if (!add_entry(layer, (Entry){key, name, map->children[i + 1], NULL, name->text}, error))
            return false;
    }
    return true;
}

bool layer_read(Layer *layer, const Item *map, const char *folder, const WorkloadKeys *workloads,
                Error *error) {
    layer->count = 0;
    if (!section_expect_map(map, "workload: pi", error))
        return false;
    for (size_t i = 0; i < map->count; i += 2) {
        const Item *name = map->children[i], *value = map->children[i + 1];
        const Key *key = layer_key_find(name->text, workloads);
        if (!key)
            return refuse_unknown(name, workloads, error);
        if (key->type == KEY_MAP
                ? !add_map(layer, key, value, error)
                : !add_entry(layer, (Entry){key, name, value, folder, NULL}, error))
            return false;
    }
    return true;
}

const Entry *layer_find(const Layer *layer, const char *name) {
    FOR_EACH (entry, *layer)
        if (text_equal(entry->key->name, name))
            return entry;
    return NULL;
}

void entry_store(const Entry *entry, json_t *object, json_t *value) {
    const char *name = entry->key->name;
    if (entry->field && !json_has(object, name))
        json_object_set_new(object, name, json_object());
    json_object_set_new(entry->field ? json_object_get(object, name) : object,
                        entry->field ? entry->field : name, value);
}

void layer_lay_over(Layer *below, const Layer *above) {
    FOR_EACH (entry, *above) {
        int at = find_clash(below, entry);
        if (!entry_unsets(entry)) {
            below->items[at] = *entry;
            below->count += at == below->count;
        } else if (at < below->count) {
            below->count--;
            memmove(&below->items[at], &below->items[at + 1],
                    (size_t)(below->count - at) * sizeof *entry);
        }
    }
}

/* NULL if the text is no path. */
static char *absolute_path(const char *text, const Entry *entry, bool is_first) {
    KeyType type = entry->key->type;
    if (type == KEY_INPUT || type == KEY_OUTPUT)
        return key_path(text, entry->folder);
    bool is_path = type == KEY_INPUTS || (type == KEY_COMMAND && is_first && strchr(text, '/'));
    if (!is_path || text[0] == '{') /* a var decides where it starts, so `folder` is saved too */
        return NULL;
    AUTO_FREE char *folder = key_path(".", entry->folder), *quoted = template_quote(folder);
    return input_path(text, quoted);
}

static void make_paths_absolute(json_t *typed, const Entry *entry, bool is_first) {
    for (size_t i = 0; i < json_array_size(typed); i++)
        make_paths_absolute(json_array_get(typed, i), entry, i == 0);
    AUTO_FREE char *path =
        json_string_length(typed) ? absolute_path(json_string_value(typed), entry, is_first) : NULL;
    if (path)
        json_string_set(typed, path);
}

json_t *layer_as_typed(const Layer *layer, const Layer *above) {
    json_t *typed = json_object();
    FOR_EACH (entry, *layer) {
        if (above && find_clash(above, entry) < above->count)
            continue;
        json_t *value = entry_unsets(entry) ? json_null() : item_tree(entry->value);
        make_paths_absolute(value, entry, true);
        entry_store(entry, typed, value);
    }
    return typed;
}
