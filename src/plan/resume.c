#include "plan/resume.h"

#include "base/memory.h"
#include "base/text.h"
#include "result/run.h"
#include "spec/inputs.h"
#include "workloads/workload.h"

#include <math.h>

/* Tools such as jq rewrite 1.0 as 1. */
static bool same_value(const json_t *a, const json_t *b) {
    if (json_is_real(a) && json_is_integer(b))
        return json_number_value(a) == json_number_value(b);
    return json_equal((json_t *)a, (json_t *)b);
}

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

static bool same_problem(const json_t *run, const json_t *old_run, Error *error) {
    json_auto_t *now = run_stated_settings(run), *before = run_stated_settings(old_run);
    run_add_later_keys(before);
    if (json_says(now, "scaling", "weak") != json_says(before, "scaling", "weak"))
        return fail(error, "scaling is not what it was; start a new job to change it");
    const char *name = json_get_text(now, "workload");
    if (!json_says(before, "workload", name))
        return fail(error, "its workload was %s", json_get_text(before, "workload"));
    for (const Key *key = workload_find(name)->keys; key->name; key++) {
        json_auto_t *old = without_places(key, json_object_get(before, key->name));
        json_auto_t *new = without_places(key, json_object_get(now, key->name));
        /* A key may be newer than the result. */
        if (old && key->type != KEY_OUTPUT && !key->gpu_only && !same_value(new, old))
            return fail(error, "%s is not what it was; start a new job to change it", key->name);
    }
    return true;
}

/* Otherwise a study would take the runs before and after a move for different problems. */
static void follow_moved_files(json_t *old_run, const json_t *run) {
    const json_t *settings = json_object_get(run, "settings");
    for (const Key *key = workload_find(json_get_text(settings, "workload"))->keys; key->name;
         key++) {
        json_t *value = json_object_get(settings, key->name);
        json_auto_t *paths = inputs_of(key, value);
        if (json_array_size(paths) > 0)
            json_object_set(json_object_get(old_run, "settings"), key->name, value);
    }
}

static bool share_still_suits(const json_t *seat, const json_t *old) {
    static const char *const places[] = {"host", "device", "gpu", "cpus"};
    for (size_t i = 0; i < LENGTH(places); i++)
        if (!json_equal(json_object_get(seat, places[i]), json_object_get(old, places[i])))
            return false;
    return json_is_number(json_object_get(old, "share")) && json_get_real(old, "share") >= 0 &&
           (!json_has(seat, "most_share") ||
            json_get_real(old, "share") <= json_get_real(seat, "most_share"));
}

/* Measured shares never come out the same twice, and an answer's last bits may depend on them. */
static void keep_shares(json_t *run, const json_t *old) {
    json_t *seats = json_object_get(run, "ranks"), *old_seats = json_object_get(old, "ranks"),
           *seat;
    if (!run_needs_measuring(run) || !json_get_flag(old, "shares_fixed") ||
        json_array_size(seats) != json_array_size(old_seats))
        return;
    json_auto_t *shares = json_array();
    double sum = 0;
    size_t rank;
    json_array_foreach (old_seats, rank, seat) {
        if (!share_still_suits(json_array_get(seats, rank), seat))
            return;
        json_array_append(shares, json_object_get(seat, "share"));
        sum += json_get_real(seat, "share");
    }
    if (fabs(sum - 1) > 1e-6)
        return;
    run_fix_shares(run, shares);
    run_note(run, "the shares are those measured before the run was interrupted");
}

static void keep_absent_nodes(json_t *nodes, const json_t *earlier_nodes) {
    json_auto_t *present = json_object();
    size_t i;
    json_t *node;
    json_array_foreach (nodes, i, node)
        json_object_set_new(present, json_get_text(node, "host"), json_true());
    json_array_foreach (earlier_nodes, i, node)
        if (json_get_text(node, "host") && !json_has(present, json_get_text(node, "host")))
            json_array_append(nodes, node);
}

bool resume_merge(json_t *result, const json_t *earlier, Error *error) {
    json_t *runs = json_object_get(result, "runs"), *old_runs = json_object_get(earlier, "runs");
    if (json_array_size(old_runs) == 0)
        return true; /* it was queued, and never began */
    if (json_array_size(old_runs) != json_array_size(runs))
        return fail(error, "it has %zu runs, but the job now has %zu; give the same job and nodes",
                    json_array_size(old_runs), json_array_size(runs));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i), *old = json_array_get(old_runs, i);
        if (!same_problem(run, old, error))
            return fail_within(error, "run %zu", i + 1);
        if (json_says(old, "status", "ok") || json_says(old, "status", "wrong")) {
            follow_moved_files(old, run);
            if (run_predates(old))
                run_warn(old,
                         "this was run before the key '%s' was added, so its time is not "
                         "comparable with later runs'; start a new job to have them in one study",
                         run_predates(old));
            json_array_set(runs, i, old);
        } else {
            json_set_text(run, "checkpoint", json_get_text(old, "checkpoint"));
            keep_shares(run, old);
        }
    }
    json_object_set(result, "started", json_object_get(earlier, "started"));
    keep_absent_nodes(json_object_get(result, "nodes"), json_object_get(earlier, "nodes"));
    return true;
}
