#include "spec/sweep.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/range.h"
#include "spec/section.h"
#include "spec/tables.h"
#include "spec/vars.h"

static bool check_sweep(const Entry *entry, Error *error) {
    const Item *list = entry->value;
    for (size_t i = 0; i < list->count && !entry->field; i++)
        if (list->children[i]->is_null)
            return fail_at(list->children[i], error,
                           "a sweep of %s cannot hold a null; write it as cases", entry->key->name);
    return list->count > 0 || fail_at(list, error, "the list for %s is empty",
                                      entry->field ? entry->field : entry->key->name);
}

static bool sweeps(const Entry *entry) {
    const Item *item = entry->value;
    bool of_lists = item->count > 0 && item->children[0]->kind == ITEM_LIST;
    return item->kind == ITEM_LIST && (of_lists || !key_holds_list(entry->key)) &&
           !entry->key->never_swept;
}

static json_t *read_one(const Entry *entry, const Item *item, Error *error) {
    return entry->field ? section_read_entry(entry->key, entry->field, item, error)
                        : section_read_value(entry->key, item, entry->folder, error);
}

static json_t *read_range(const Entry *entry, Error *error) {
    json_auto_t *texts = range_values(entry->value, error), *values = texts ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(texts); i++) {
        Item one = *entry->value;
        one.kind = ITEM_TEXT;
        one.text = (char *)json_string_value(json_array_get(texts, i));
        if (json_array_append_new(values, read_one(entry, &one, error)) != 0)
            return NULL;
    }
    return json_incref(values);
}

/* An array of the values that the entry takes in turn. */
static json_t *read_values(const Entry *entry, Error *error) {
    const Key *key = entry->key;
    const Item *item = entry->value;
    if (range_is_meant(item) && !key->never_swept && !key_holds_list(key))
        return read_range(entry, error);
    bool is_sweep = sweeps(entry);
    if (is_sweep && !check_sweep(entry, error))
        return NULL;
    json_auto_t *values = json_array();
    for (size_t i = 0; i < (is_sweep ? item->count : 1); i++) {
        const Item *one = is_sweep ? item->children[i] : item;
        if (json_array_append_new(values, read_one(entry, one, error)) != 0)
            return NULL;
    }
    return json_incref(values);
}

static json_t *read_workload_names(const Entry *entry, const WorkloadKeys *workloads,
                                   Error *error) {
    AUTO_FREE char *names = NULL;
    for (; workloads->name; workloads++)
        text_append(&names, "%s%s", names ? " " : "", workloads->name);
    Key key = *entry->key;
    key.words = names;
    return read_values(&(Entry){.key = &key, .value = entry->value}, error);
}

/* The entries that apply to one workload, each with the values that it takes. */
typedef struct {
    Layer layer;
    json_t *values, *given, *swept;
    size_t combinations;
} Axes;

static bool add_axis(Axes *axes, const Entry *entry, json_t *values) {
    const char *name = entry->key->name;
    AUTO_FREE char *place = item_place(entry->name);
    json_set_text(axes->given, name, place);
    if (json_array_size(values) > 1)
        json_object_set_new(axes->swept, name, json_true());
    axes->layer.items[axes->layer.count++] = *entry;
    axes->combinations *= json_array_size(values);
    return json_array_append_new(axes->values, values) == 0;
}

static bool append_combination(const Axes *axes, size_t index, const json_t *base, JobRuns *runs,
                               Error *error) {
    json_t *settings = json_copy((json_t *)base);
    LIST_ADD(*runs, (JobRun){settings, json_incref(axes->given), json_incref(axes->swept)});
    AUTO_FREE Entry *entries = memory_zeroed((size_t)axes->layer.count, sizeof *entries);
    size_t stride = axes->combinations;
    for (int i = 0; i < axes->layer.count; i++) {
        const json_t *values = json_array_get(axes->values, (size_t)i);
        stride /= json_array_size(values);
        const size_t chosen = index / stride % json_array_size(values);
        /* Narrowed to this run's value, since every run would otherwise check the whole list. */
        entries[i] = axes->layer.items[i];
        if (entries[i].key->takes_vars && sweeps(&entries[i]))
            entries[i].value = entries[i].value->children[chosen];
        entry_store(&entries[i], settings, json_incref(json_array_get(values, chosen)));
    }
    for (int i = 0; i < axes->layer.count; i++)
        if (entries[i].key->takes_vars && !vars_apply(&entries[i], settings, error))
            return false;
    return true;
}

static bool expand_workload(const Layer *layer, const WorkloadKeys *workload, const char *job_name,
                            JobRuns *runs, json_t *used, Error *error) {
    json_auto_t *values = json_array(), *given = json_object(), *swept = json_object();
    Axes axes = {.values = values, .given = given, .swept = swept, .combinations = 1};
    for (const Key *key = workload->keys; key->name; key++)
        json_object_set_new(used, key->name, json_true());
    for (int i = 0; i < layer->count; i++) {
        Entry entry = layer->items[i];
        const char *name = entry.key->name;
        entry.key = key_find(workload->keys, name);
        entry.key = entry.key ? entry.key : key_find(common_keys, name);
        if (!entry.key)
            continue;
        if (!add_axis(&axes, &entry,
                      text_equal(name, "workload") ? json_pack("[s]", workload->name)
                                                   : read_values(&entry, error)))
            return false;
        if ((size_t)runs->count + axes.combinations > JOB_MOST_RUNS)
            return fail_at(entry.name, error,
                           "the sweep passes the limit of 10,000 runs here; split the job");
    }
    json_auto_t *base =
        json_pack("{ss so}", "workload", workload->name, "name", json_text(job_name));
    key_fill_defaults(workload->keys, base);
    key_fill_defaults(common_keys, base);
    for (size_t index = 0; index < axes.combinations; index++)
        if (!append_combination(&axes, index, base, runs, error))
            return false;
    return true;
}

bool sweep_expand(const Layer *layer, const WorkloadKeys *workloads, const char *job_name,
                  JobRuns *runs, json_t *used, Error *error) {
    json_auto_t *names = read_workload_names(layer_find(layer, "workload"), workloads, error);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const WorkloadKeys *workload = workloads;
        while (!text_equal(workload->name, json_string_value(json_array_get(names, i))))
            workload++;
        if (!expand_workload(layer, workload, job_name, runs, used, error))
            return false;
    }
    return names != NULL;
}
