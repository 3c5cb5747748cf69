#include "plan/resume.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/attempts.h"
#include "result/folder.h"
#include "spec/inputs.h"

#include <math.h>
#include <unistd.h>

/* Files may have moved, as Slurm's copies do: fingerprints tell whether they are the same. Those in
 * a run's folder must keep their names there. */
static json_t *without_places(const Key *key, const json_t *value) {
    json_t *copy = json_deep_copy(value), *path;
    json_auto_t *paths = inputs_of(key, copy);
    size_t i;
    json_array_foreach (paths, i, path) {
        bool named = json_is_string(path) && key->type != KEY_INPUT;
        AUTO_FREE char *name = text_copy(named ? input_name(json_string_value(path)) : "");
        json_string_set(path, name);
    }
    return copy;
}

static json_t *stated_settings(const Run *run) {
    AUTO_SETTINGS Settings stated = run_stated_settings(run);
    json_t *json = settings_json(&stated);
    settings_add_later_keys(&stated, json);
    return json;
}

/* A run that never reached a checkpoint and has no answer loses nothing by starting afresh. */
static bool can_extend(const Key *key, json_int_t count, json_int_t old_count, const Run *old,
                       const char *folder, Error *error) {
    if (count < old_count)
        return fail(error,
                    "%s is %lld, but was %lld; a run can only be extended, so give at least "
                    "that, or start a new job",
                    key->name, (long long)count, (long long)old_count);
    if (old->status == STATUS_WRONG)
        return fail(error, "it failed its check, so it cannot be extended; start a new job");
    if (!old->checkpoint)
        return old->status != STATUS_OK ||
               fail(error,
                    "it left no snapshot from which to go on to more %s; start a new job, "
                    "with %s set",
                    key->name, key->extends_with);
    AUTO_FREE char *path = path_absolute(folder, old->checkpoint);
    return access(path, R_OK) == 0 ||
           fail(error, "its last snapshot, %s, cannot be read; put it back, or start a new job",
                path);
}

/* `folder` is the run's own. */
static bool same_problem(const Run *run, const Run *old_run, const char *folder, bool *is_extended,
                         Error *error) {
    if ((run->settings.scaling == SCALING_WEAK) != (old_run->settings.scaling == SCALING_WEAK))
        return fail(error, "scaling is not what it was; start a new job to change it");
    if (!text_equal(old_run->settings.workload, run->settings.workload))
        return fail(error, "its workload was %s", old_run->settings.workload);
    json_auto_t *now = stated_settings(run), *before = stated_settings(old_run);
    for (const Key *key = settings_own_keys(&run->settings); key->name; key++) {
        json_auto_t *old = without_places(key, json_object_get(before, key->name));
        json_auto_t *new = without_places(key, json_object_get(now, key->name));
        const bool follows_memory =
            run->size_is_auto && text_equal(key->name, settings_workload(&run->settings)->size_key);
        /* A key may be newer than the result. */
        if (!old || follows_memory || key->type == KEY_OUTPUT || key->incidental || key->gpu_only ||
            json_equal(new, old))
            continue;
        if (!key->extends_with)
            return fail(error, "%s is not what it was; start a new job to change it", key->name);
        if (!can_extend(key, json_integer_value(new), json_integer_value(old), old_run, folder,
                        error))
            return false;
        *is_extended = true;
    }
    return true;
}

/* The finished run takes the planned one's place, but with the present paths of its files.
 * Otherwise a study would take the runs before and after a move for different problems. */
static void keep_finished(Run *run, const Run *old) {
    Run kept = run_copy(old);
    for (const Key *key = settings_own_keys(&run->settings); key->name; key++) {
        json_auto_t *value = settings_get(&run->settings, key), *paths = inputs_of(key, value);
        if (json_array_size(paths) > 0)
            settings_set(&kept.settings, key, json_incref(value));
    }
    const char *later_key = settings_predate(&kept.settings);
    if (later_key)
        run_warn(&kept,
                 "this was run before the key '%s' was added, so its time is not "
                 "comparable with later runs'; start a new job to have them in one study",
                 later_key);
    run_free(run);
    *run = kept;
}

/* A sweep that an older release began goes on in its way, so that the runs make one study. */
static void keep_former_way(Run *run, const Run *old) {
    const Key *choice = settings_later_choice(&run->settings);
    if (choice && !json_object_get(old->settings.loaded, choice->name))
        settings_set(&run->settings, choice, json_string(choice->formerly));
}

static bool share_still_suits(const Seat *seat, const Seat *old) {
    return text_equal(seat->host, old->host) && seat->device == old->device &&
           seat->gpu == old->gpu && gpu_driver(seat->api) == gpu_driver(old->api) &&
           text_equal(seat->cpus, old->cpus) && old->share >= 0 &&
           (isnan(seat->most_share) || old->share <= seat->most_share);
}

/* Measured shares never come out the same twice, and an answer's last bits may depend on them. */
static void keep_shares(Run *run, const Run *old) {
    if (!run_needs_measuring(run) || !old->shares_fixed || run->ranks.count != old->ranks.count)
        return;
    AUTO_FREE double *shares = memory_zeroed((size_t)run->ranks.count, sizeof *shares);
    double sum = 0;
    for (int rank = 0; rank < run->ranks.count; rank++) {
        if (!share_still_suits(&run->ranks.items[rank], &old->ranks.items[rank]))
            return;
        sum += shares[rank] = old->ranks.items[rank].share;
    }
    if (fabs(sum - 1) > 1e-6)
        return;
    run_fix_shares(run, shares);
    run_note(run, "the shares are those measured before the run was interrupted");
}

/* A node that is still there has been probed afresh, but keeps what only a newer release knows. */
static void keep_nodes(Nodes *nodes, Nodes earlier) {
    json_auto_t *places = json_object();
    for (int i = 0; i < nodes->count; i++)
        json_set_count(places, nodes->items[i].host, i);
    FOR_EACH (node, earlier) {
        if (json_has(places, node->host))
            schema_keep_unknown(&node_schema, &nodes->items[json_get_count(places, node->host)],
                                node);
        else
            LIST_ADD(*nodes, node_copy(node));
    }
}

static json_t *hosts_of(Nodes nodes) {
    json_t *hosts = json_object();
    FOR_EACH (node, nodes)
        json_object_set_new(hosts, node->host, json_true());
    return hosts;
}

bool resume_check_bench(const Result *result, const Result *earlier, Error *error) {
    json_auto_t *now = hosts_of(result->nodes), *before = hosts_of(earlier->nodes);
    return !earlier->bench || earlier->nodes.count == 0 || json_equal(now, before) ||
           fail(error,
                "this bench began on %d node%s, from %s, and its card is of those; give the same "
                "--cluster or --hosts",
                earlier->nodes.count, text_plural(earlier->nodes.count),
                earlier->nodes.items[0].host);
}

bool resume_merge(Result *result, const Result *earlier, const char *folder, bool *any_extended,
                  Error *error) {
    *any_extended = false;
    if (earlier->runs.count == 0)
        return true; /* it was queued, and never began */
    if (earlier->runs.count != result->runs.count)
        return fail(error, "it has %d runs, but the job now has %d; give the same job and nodes",
                    earlier->runs.count, result->runs.count);
    for (int i = 0; i < result->runs.count; i++) {
        Run *run = &result->runs.items[i];
        const Run *old = &earlier->runs.items[i];
        AUTO_FREE char *run_folder = result_folder_of_run(folder, result, i);
        bool is_extended = false;
        if (!same_problem(run, old, run_folder, &is_extended, error))
            return fail_within(error, "run %d", i + 1);
        *any_extended = *any_extended || is_extended;
        if (!is_extended && run_is_finished(old)) {
            keep_finished(run, old);
        } else {
            text_set(&run->checkpoint, old->checkpoint);
            keep_shares(run, old);
            keep_former_way(run, old);
        }
    }
    if (earlier->started)
        text_set(&result->started, earlier->started);
    if (!result->bench)
        result->bench = json_incref(earlier->bench);
    keep_nodes(&result->nodes, earlier->nodes);
    schema_keep_unknown(&result_schema, result, earlier);
    return true;
}

bool resume_keep_run_files(Run *run, RunFiles old, Error *error) {
    if (!attempts_close(old, error))
        return false;
    json_decref(run->files_left);
    run->files_left = json_incref(old.run->files_left);
    LIST_FREE(earlier_attempt_schema, run->earlier_attempts);
    FOR_EACH (attempt, old.run->earlier_attempts) {
        EarlierAttempt copy;
        schema_copy(&earlier_attempt_schema, &copy, attempt);
        LIST_ADD(run->earlier_attempts, copy);
    }
    return true;
}

bool resume_keep_files(Result *result, Result *earlier, const char *folder, Error *error) {
    for (int i = 0; i < earlier->runs.count; i++) {
        Run *run = &result->runs.items[i];
        if (!run_is_finished(run) &&
            !resume_keep_run_files(run, (RunFiles){&earlier->runs.items[i], folder, i}, error))
            return fail_within(error, "run %d", i + 1);
    }
    return true;
}
