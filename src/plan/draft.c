/* The part of planning that comes before placement: the device and the workload's own keys. */
#include "plan/draft.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void choose_device(Draft *draft, int node_count) {
    const Node *nodes = draft->nodes;
    const Node *lacking = NULL;
    bool some_have = false;
    for (const Node *node = nodes; node < nodes + node_count; node++) {
        some_have = some_have || node->gpus.count > 0;
        if (node->gpus.count == 0 && (!lacking || node->gpu_unusable == YES))
            lacking = node;
    }
    draft->run.settings.device = lacking ? DEVICE_CPU : DEVICE_GPU;
    if (!lacking) {
        run_note(&draft->run, "device auto took the GPU, since every node has one");
        return;
    }
    const char *why = lacking->why_no_gpu;
    bool surprising = some_have || lacking->gpu_unusable == YES;
    (surprising ? run_warn : run_note)(&draft->run,
                                       "device auto took the CPU, since %s has no usable GPU%s%s",
                                       lacking->host, why ? ": " : "", why ? why : "");
}

static void drop_gpu_keys(Draft *draft, const Key *table) {
    for (const Key *key = table; key->name; key++) {
        if (!key->gpu_only)
            continue;
        if (json_has(draft->from_job->given, key->name))
            run_note(&draft->run, "%s does not apply on the CPU", key->name);
        settings_set(&draft->run.settings, key, NULL);
    }
}

/* Checks before the run that the output can be written. */
static bool check_output(const Draft *draft, const Key *key, Error *error) {
    const char *path = *settings_path(&draft->run.settings, key);
    AUTO_FREE char *folder = path_folder(path);
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, "%s: %s is not a plain file", key->name, path);
    if (access(folder, W_OK | X_OK) != 0)
        return fail(error, "%s: cannot write in %s: %s", key->name, folder, strerror(errno));
    for (const Key *other = draft->workload->keys; other < key; other++)
        if (other->type == KEY_OUTPUT &&
            text_equal(*settings_path(&draft->run.settings, other), path))
            return fail(error, "%s and %s name the same file", other->name, key->name);
    return true;
}

bool draft_resolve(Draft *draft, Error *error) {
    const Planning planning = {draft->from_job->given, draft->memo, draft->run.warnings,
                               draft->run.notes};
    return !draft->workload->resolve ||
           draft->workload->resolve(&draft->run.settings, &planning, error);
}

/* Which GPUs will do can depend on input files, such as their precision, while resolving can depend
 * on the device. So a copy is resolved for the CPU first; any fault shows again in the real one. */
static void narrow_gpus(Draft *draft, const Node *nodes, int node_count) {
    Draft trial = draft_copy(draft);
    Error unused;
    trial.run.settings.device = DEVICE_CPU;
    if (draft->run.settings.device != DEVICE_CPU)
        draft_resolve(&trial, &unused);
    draft->nodes = draft_narrow_gpus(nodes, node_count, &trial.run.settings);
    run_free(&trial.run);
}

static void note_swept_keys(Draft *draft) {
    const char *key;
    json_t *value;
    json_object_foreach (draft->from_job->settings, key, value) {
        if (!json_has(draft->from_job->swept, key) &&
            !(common_key_find(key) && text_equal(json_string_value(value), "doubling")))
            continue;
        draft->run.swept = draft->run.swept ? draft->run.swept : json_array();
        json_append_text(draft->run.swept, key);
    }
}

bool draft_begin(Draft *draft, const JobRun *from_job, Memo *memo, const Node *nodes,
                 int node_count, int considered, Error *error) {
    Settings none = {0};
    *draft = (Draft){.from_job = from_job, .memo = memo, .run = run_create(none)};
    Settings *settings = &draft->run.settings;
    if (!signals_none_caught(error) ||
        !schema_load(&settings_schema, settings, from_job->settings, error))
        return false;
    const Workload *workload = draft->workload = settings_workload(settings);
    note_swept_keys(draft);
    if (workload->cpu_only && settings->device == DEVICE_AUTO)
        settings->device = DEVICE_CPU;
    if (workload->cpu_only && settings->device != DEVICE_CPU)
        return fail(error, "%s: %s runs only on the CPU; leave out device",
                    KEY_PLACE(from_job->given, Settings, device), workload->name);
    narrow_gpus(draft, nodes, node_count);
    if (settings->device == DEVICE_AUTO)
        choose_device(draft, considered);
    if (settings->device == DEVICE_CPU) {
        drop_gpu_keys(draft, common_keys);
        drop_gpu_keys(draft, workload->keys);
    }
    for (const Key *key = workload->keys; key->name; key++)
        if (key->type == KEY_OUTPUT && *settings_path(settings, key) &&
            !check_output(draft, key, error))
            return fail_within(error, "%s", json_get_text(from_job->given, key->name));
    return draft_check_weak(draft, error) && draft_resolve(draft, error);
}

Draft draft_copy(const Draft *draft) {
    Draft copy = *draft;
    copy.run = run_create(settings_copy(&draft->run.settings));
    copy.run.swept = json_incref(draft->run.swept);
    json_array_extend(copy.run.notes, draft->run.notes);
    json_array_extend(copy.run.warnings, draft->run.warnings);
    return copy;
}

static int number_or_zero(int count) {
    return count > 0 ? count : 0;
}

PlaceRequest draft_request(const Draft *draft, int node_count) {
    const Settings *settings = &draft->run.settings;
    return (PlaceRequest){.on_gpus = settings->device != DEVICE_CPU,
                          .hybrid = settings->device == DEVICE_HYBRID,
                          .nodes = settings->nodes == COUNT_ALL ? node_count
                                                                : number_or_zero(settings->nodes),
                          .ranks = number_or_zero(settings->ranks),
                          .ranks_per_node = number_or_zero(settings->ranks_per_node),
                          .ranks_per_gpu = number_or_zero(settings->ranks_per_gpu),
                          .threads = number_or_zero(settings->threads),
                          .oversubscribe = settings->oversubscribe};
}

void draft_skip(Draft *draft, const char *reason) {
    run_end(&draft->run, STATUS_SKIPPED, reason);
    LIST_FREE(seat_schema, draft->run.ranks);
}

Drafts drafts_begin(Runs *runs) {
    *runs = (Runs){0};
    return (Drafts){runs, json_object()};
}

bool drafts_add(Drafts *drafts, Draft *draft, Error *error) {
    json_auto_t *settings = settings_json(&draft->run.settings);
    AUTO_FREE char *identity = json_dumps(settings, JSON_COMPACT | JSON_SORT_KEYS);
    if (json_has(drafts->seen, identity))
        run_free(&draft->run);
    else
        LIST_ADD(*drafts->runs, draft->run);
    json_object_set_new(drafts->seen, identity, json_true());
    return drafts->runs->count <= JOB_MOST_RUNS ||
           fail(error, "with doubling, the sweep passes the limit of 10,000 runs; split the job");
}

bool drafts_finish(Drafts *drafts, bool ok, Error *error) {
    Runs *runs = drafts->runs;
    json_decref(drafts->seen);
    FOR_EACH (run, *runs)
        if (ok && run->status != STATUS_SKIPPED)
            return true;
    if (ok && runs->items)
        error_set(error, "%s%s", runs->count > 1 ? "no run can be placed; the first: " : "",
                  runs->items[0].reason);
    LIST_FREE(run_schema, *runs);
    return false;
}
