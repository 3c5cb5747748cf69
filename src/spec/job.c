#include "spec/job.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/text_file.h"
#include "spec/overrides.h"
#include "spec/section.h"
#include "spec/sweep.h"
#include "spec/tables.h"
#include "spec/template.h"
#include "spec/vars.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const Field job_run_fields[] = {
    {MAP(JobRun, settings), .required = true}, {MAP(JobRun, given)}, {MAP(JobRun, swept)}, {0}};
const Schema job_run_schema = {sizeof(JobRun), .fields = job_run_fields};

typedef struct {
    Job *job;
    const WorkloadKeys *workloads;
    WorkloadKeys *own_first; /* the same, from those that the job names */
    const Item *root;
    char *folder;
    Layer file, overrides;
    json_t *used;      /* the keys that some run's workload has */
    json_t *vars;      /* those that the file declares */
    json_t *used_vars; /* those of the overrides that some text uses */
    Error *error;
} Reading;

static bool read_job_key(Job *job, const Entry *entry, Error *error) {
    const char *name = entry->key->name;
    if (!text_equal(name, "name") && !text_equal(name, "cluster") && !text_equal(name, "slurm"))
        return true;
    /* Whether the cluster file can be read matters only if no option takes its place. */
    Key key = *entry->key;
    key.type = text_equal(name, "cluster") ? KEY_OUTPUT : key.type;
    json_auto_t *value = section_read_value(&key, entry->value, entry->folder, error);
    if (!value)
        return false;
    if (key.type == KEY_SECTION) {
        job->slurm = job->slurm ? job->slurm : json_object();
        json_object_update(job->slurm, value);
    } else {
        char **field = text_equal(name, "name") ? &job->name : &job->cluster;
        free(*field);
        *field = text_copy(json_string_value(value));
    }
    return true;
}

static bool read_job_keys(Job *job, const Layer *layer, Error *error) {
    FOR_EACH (entry, *layer)
        if (!read_job_key(job, entry, error))
            return false;
    return true;
}

/* Refuses a key that belongs only to workloads that the job does not run. */
static bool all_used(const Reading *reading, const Layer *layer, const json_t *used) {
    FOR_EACH (entry, *layer) {
        const char *name = entry->key->name;
        if (json_object_get(used, name) || common_key_find(name) || entry_unsets(entry))
            continue;
        if (layer == &reading->overrides && json_has(reading->vars, name)) {
            json_object_del(reading->job->as_run, name); /* it was meant only for the var */
            continue;
        }
        const WorkloadKeys *owner = reading->workloads;
        while (!key_find(owner->keys, name))
            owner++;
        return fail_at(entry->name, reading->error,
                       "'%s' is not a key of this workload, but of %s; 'clusterrun help WORKLOAD' "
                       "lists the keys",
                       name, owner->name);
    }
    return true;
}

static bool is_var(const Entry *entry) {
    return text_equal(entry->key->name, VARS_KEY);
}

/* Such an override would change nothing, so it is most likely a slip. */
static bool all_vars_known(const Reading *reading) {
    FOR_EACH (entry, reading->overrides)
        if (is_var(entry) && !json_has(reading->vars, entry->field) &&
            !json_has(reading->used_vars, entry->field))
            return fail_at(
                entry->name, reading->error,
                "the job has no var '%.60s', and nothing in it uses {%.60s}; check the "
                "name, whose case matters, or declare it under vars if it is for a template",
                entry->field, entry->field);
    return true;
}

static bool add_case(Reading *reading, const Layer *own, const Item *place) {
    Layer merged = reading->file;
    layer_lay_over(&merged, own);
    layer_lay_over(&merged, &reading->overrides);
    if (!layer_find(&merged, "workload"))
        return fail_at(place, reading->error,
                       "no workload is set; add a line such as 'workload: pi'");
    FOR_EACH (entry, reading->overrides)
        if (is_var(entry) && vars_is_used(&merged, entry->field))
            json_object_set_new(reading->used_vars, entry->field, json_true());
    FOR_EACH (entry, merged)
        if (entry->key->uses_folder)
            json_set_text(reading->job->as_run, "folder", reading->folder);
    json_auto_t *used = json_object();
    return sweep_expand(&merged, reading->workloads, reading->job->name, &reading->job->runs, used,
                        reading->error) &&
           all_used(reading, own, used) && json_object_update(reading->used, used) == 0;
}

static bool add_cases(Reading *reading, const Item *cases) {
    if (cases->kind != ITEM_LIST || cases->count == 0)
        return fail_at(cases, reading->error, "cases must be a list of maps, as in '- {ranks: 2}'");
    json_t *typed = json_array();
    json_object_set_new(reading->job->as_run, "cases", typed);
    for (size_t i = 0; i < cases->count; i++) {
        Layer own;
        if (!layer_read(&own, cases->children[i], reading->folder, reading->own_first,
                        reading->error))
            return false;
        FOR_EACH (entry, own)
            if (key_find(job_keys, entry->key->name))
                return fail_at(entry->name, reading->error,
                               "%s is for the whole job; move it out of the case",
                               entry->key->name);
        if (!add_case(reading, &own, cases->children[i]))
            return false;
        json_array_append_new(typed, layer_as_typed(&own, &reading->overrides));
    }
    return true;
}

static void fold_overrides(const Reading *reading) {
    Job *job = reading->job;
    Layer merged = reading->file;
    layer_lay_over(&merged, &reading->overrides);
    json_auto_t *from_file = layer_as_typed(&reading->file, NULL);
    job->as_run = layer_as_typed(&merged, NULL);
    json_object_update_missing(json_object_get(job->as_run, "slurm"),
                               json_object_get(from_file, "slurm"));
    json_set_text(job->as_run, "name", job->name);
    if (json_object_size(reading->vars) > 0 || layer_find(&merged, "folder"))
        json_set_text(job->as_run, "folder", reading->folder);
    if (job->cluster)
        json_set_text(job->as_run, "cluster", job->cluster);
}

static bool expand(Reading *reading) {
    const Entry *misplaced = layer_find(&reading->overrides, "cases");
    if (misplaced || (misplaced = layer_find(&reading->overrides, "folder")))
        return fail_at(misplaced->name, reading->error, "%s can be set only in the job file",
                       misplaced->key->name);
    if (!read_job_keys(reading->job, &reading->file, reading->error) ||
        !read_job_keys(reading->job, &reading->overrides, reading->error))
        return false;
    fold_overrides(reading);
    const Entry *cases = layer_find(&reading->file, "cases");
    return (cases ? add_cases(reading, cases->value)
                  : add_case(reading, &(Layer){.count = 0}, reading->root)) &&
           all_used(reading, &reading->file, reading->used) &&
           all_used(reading, &reading->overrides, reading->used) && all_vars_known(reading);
}

static bool settle_folder(Reading *reading) {
    const Item *item = item_named(reading->root, "folder");
    json_auto_t *text = item && !item->is_null ? section_read_value(key_find(job_keys, "folder"),
                                                                    item, NULL, reading->error)
                                               : json_string(".");
    if (!text)
        return false;
    AUTO_FREE char *of_file = reading->folder;
    reading->folder = key_path(json_string_value(text), of_file);
    return true;
}

static bool holds_word(const Item *item, const char *word) {
    for (size_t i = 0; item && i < item->count; i++)
        if (holds_word(item->children[i], word))
            return true;
    return item && strcasecmp(item->text, word) == 0;
}

static bool names_workload(const Item *root, const Item *overrides, const char *name) {
    if (item_named(overrides, "workload"))
        return holds_word(item_named(overrides, "workload"), name);
    const Item *cases = item_named(root, "cases");
    for (size_t i = 0; cases && i < cases->count; i++)
        if (holds_word(item_named(cases->children[i], "workload"), name))
            return true;
    return holds_word(item_named(root, "workload"), name);
}

/* Two workloads may give one name different groups or types, and the job's own must decide. */
static WorkloadKeys *put_own_first(const WorkloadKeys *workloads, const Item *root,
                                   const Item *overrides) {
    size_t count = 0, placed = 0;
    while (workloads[count].name)
        count++;
    WorkloadKeys *ordered = memory_zeroed(count + 1, sizeof *ordered);
    for (int own = 1; own >= 0; own--)
        for (size_t i = 0; i < count; i++)
            if (names_workload(root, overrides, workloads[i].name) == own)
                ordered[placed++] = workloads[i];
    return ordered;
}

static bool parse_file(Document *document, const char *path, Error *error) {
    AUTO_FREE char *text = text_file_read(path, DOCUMENT_MOST_BYTES, error);
    if (!text || !document_parse(document, path, text, error))
        return false;
    if (!document->root) {
        document->root = document_add(document, ITEM_MAP, "", path);
        document->root->line = document->root->column = 1;
    }
    return true;
}

static bool read_layers(Reading *reading, Document *document, char *const *overrides,
                        int override_count) {
    reading->root = document->root;
    reading->vars = vars_declared(reading->root);
    /* Once to learn the workload, and again to go by its keys. */
    const Item *map = overrides_parse(document, overrides, override_count, reading->workloads,
                                      reading->vars, reading->error);
    if (!map)
        return false;
    const WorkloadKeys *tables = reading->own_first =
        put_own_first(reading->workloads, reading->root, map);
    map =
        overrides_parse(document, overrides, override_count, tables, reading->vars, reading->error);
    Layer as_written;
    if (!map || !settle_folder(reading) ||
        !layer_read(&as_written, reading->root, reading->folder, tables, reading->error))
        return false;
    layer_lay_over(&reading->file, &as_written); /* which leaves out its nulls */
    return layer_read(&reading->overrides, map, NULL, tables, reading->error);
}

static bool read_document(Job *job, Document *document, char *const *overrides, int override_count,
                          const WorkloadKeys *workloads, Error *error) {
    json_auto_t *used = json_object(), *used_vars = json_object();
    Reading reading = {.job = job,
                       .workloads = workloads,
                       .folder = path_folder(job->path ? job->path : "."),
                       .used = used,
                       .used_vars = used_vars,
                       .error = error};
    bool ok = read_layers(&reading, document, overrides, override_count) && expand(&reading);
    job->folder = reading.folder;
    free(reading.own_first);
    json_decref(reading.vars);
    return ok;
}

bool job_read(Job *job, const char *path, char *const *overrides, int override_count,
              const WorkloadKeys *workloads, Error *error) {
    *job = (Job){.name = text_copy(path_name(path)),
                 .path = path_absolute(NULL, path),
                 .memo = memo_create()};
    char *extension = strrchr(job->name, '.');
    if (extension && extension != job->name)
        *extension = '\0';
    Document document = {0};
    bool ok = parse_file(&document, path, error) &&
              read_document(job, &document, overrides, override_count, workloads, error);
    document_free(&document);
    return ok;
}

static Item *item_of(Document *document, const json_t *value) {
    const char *source = "the command line", *name;
    if (json_is_string(value))
        return document_add(document, ITEM_TEXT, json_string_value(value), source);
    Item *item = document_add(document, json_is_array(value) ? ITEM_LIST : ITEM_MAP, "", source);
    for (size_t i = 0; i < json_array_size(value); i++)
        item_append(item, item_of(document, json_array_get(value, i)));
    json_t *child;
    json_object_foreach ((json_t *)value, name, child) {
        item_append(item, document_add(document, ITEM_TEXT, name, source));
        item_append(item, item_of(document, child));
    }
    return item;
}

bool job_make(Job *job, const char *name, const json_t *keys, char *const *overrides,
              int override_count, const WorkloadKeys *workloads, Error *error) {
    *job = (Job){.name = text_copy(name), .memo = memo_create()};
    Document document = {0};
    document.root = item_of(&document, keys);
    bool ok = read_document(job, &document, overrides, override_count, workloads, error);
    document_free(&document);
    return ok;
}

bool job_file_has_keys(const char *path, const WorkloadKeys *workloads) {
    struct stat status;
    Document document = {0};
    Error unused;
    bool is_map = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                  parse_file(&document, path, &unused) && document.root->kind == ITEM_MAP;
    bool has_key = false;
    for (size_t i = 0; is_map && i < document.root->count; i += 2)
        has_key = has_key || layer_key_find(document.root->children[i]->text, workloads);
    document_free(&document);
    return has_key;
}

void job_free(Job *job) {
    free(job->name);
    free(job->path);
    free(job->folder);
    free(job->cluster);
    json_decref(job->slurm);
    LIST_FREE(job_run_schema, job->runs);
    json_decref(job->as_run);
    json_decref(job->bench);
    memo_free(job->memo);
    *job = (Job){0};
}
