#include "plan/draft.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/run.h"
#include "spec/tables.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool draft_was_given(const Draft *draft, const char *key) {
    return json_has(json_object_get(draft->from_job, "given"), key);
}

static void choose_device(Draft *draft, const Node *nodes, int node_count) {
    const Node *lacking = NULL;
    bool some_have = false;
    for (const Node *node = nodes; node < nodes + node_count; node++) {
        some_have = some_have || node->gpu_count > 0;
        if (node->gpu_count == 0 && (!lacking || json_get_flag(node->facts, "gpu_unusable")))
            lacking = node;
    }
    json_set_text(draft->settings, "device", lacking ? "cpu" : "gpu");
    if (!lacking) {
        run_note(draft->run, "device auto took the GPU, since every node has one");
        return;
    }
    const char *why = json_get_text(lacking->facts, "why_no_gpu");
    bool surprising = some_have || json_get_flag(lacking->facts, "gpu_unusable");
    (surprising ? run_warn : run_note)(draft->run,
                                       "device auto took the CPU, since %s has no usable GPU%s%s",
                                       lacking->host, why ? ": " : "", why ? why : "");
}

static void drop_gpu_keys(Draft *draft, const Key *table) {
    for (const Key *key = table; key->name; key++) {
        if (!key->gpu_only)
            continue;
        if (draft_was_given(draft, key->name))
            run_note(draft->run, "%s does not apply on the CPU", key->name);
        json_object_set_new(draft->settings, key->name, json_null());
    }
}

/* Better now than after hours of computing. */
static bool check_output(const Draft *draft, const Key *key, Error *error) {
    const char *path = json_get_text(draft->settings, key->name);
    AUTO_FREE char *folder = path_folder(path);
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, "%s: %s is not a plain file", key->name, path);
    if (access(folder, W_OK | X_OK) != 0)
        return fail(error, "%s: cannot write in %s: %s", key->name, folder, strerror(errno));
    for (const Key *other = draft->workload->keys; other < key; other++)
        if (other->type == KEY_OUTPUT && json_says(draft->settings, other->name, path))
            return fail(error, "%s and %s name the same file", other->name, key->name);
    return true;
}

bool draft_begin(Draft *draft, const json_t *from_job, const Node *nodes, int node_count,
                 Error *error) {
    const json_t *given = json_object_get(from_job, "given");
    json_t *settings = json_copy(json_object_get(from_job, "settings"));
    *draft = (Draft){.workload = workload_find(json_get_text(settings, "workload")),
                     .from_job = from_job,
                     .run = run_create(settings),
                     .settings = settings};
    if (json_says(settings, "device", "auto"))
        choose_device(draft, nodes, node_count);
    if (json_says(settings, "device", "cpu")) {
        drop_gpu_keys(draft, settings_keys);
        drop_gpu_keys(draft, draft->workload->keys);
    }
    if (json_says(settings, "timeout", "none"))
        json_object_set_new(settings, "timeout", json_null());
    for (const Key *key = draft->workload->keys; key->name; key++)
        if (key->type == KEY_OUTPUT && json_has(settings, key->name) &&
            !check_output(draft, key, error))
            return fail_within(error, "%s", json_get_text(given, key->name));
    return draft_check_weak(draft, error) &&
           (!draft->workload->resolve || draft->workload->resolve(settings, given, error));
}

Draft draft_copy(const Draft *draft) {
    Draft copy = *draft;
    copy.run = json_deep_copy(draft->run);
    copy.settings = json_object_get(copy.run, "settings");
    return copy;
}

void draft_skip(Draft *draft, const char *reason) {
    run_end(draft->run, "skipped", reason);
    json_array_clear(json_object_get(draft->run, "ranks"));
}

static json_t *describe_seat(const Draft *draft, const Node *node, const Seat *seat, int rank,
                             int ranks) {
    bool on_gpu = seat->gpu >= 0;
    const json_t *gpu = json_array_get(json_object_get(node->facts, "gpus"), (size_t)seat->gpu);
    json_t *cpus = json_says(draft->settings, "bind", "none")
                       ? json_incref(json_object_get(node->facts, "cpus"))
                       : cpus_to_json(seat->cpus);
    return json_pack("{si ss so ss so so sf}", "rank", rank, "host", node->host, "cpus", cpus,
                     "device", on_gpu ? "gpu" : "cpu", "gpu",
                     on_gpu ? json_integer(seat->gpu) : json_null(), "gpu_uuid",
                     json_text(json_get_text(gpu, "uuid")), "share", 1.0 / ranks);
}

static bool has_mps(const Node *nodes, const Placement *placement, bool may_start, Error *why_not) {
    for (const Seat *seat = placement->seats; seat < placement->seats + placement->ranks; seat++) {
        const Node *node = &nodes[seat->node];
        if (json_says(node->facts, "mps", "absent"))
            return fail(why_not, "%s has no MPS (a Jetson has it from JetPack 6.1)", node->host);
        if (!may_start && !json_says(node->facts, "mps", "running"))
            return fail(why_not,
                        "no MPS server runs on %s, and only ranks that clusterrun starts "
                        "itself get a private one",
                        node->host);
    }
    return true;
}

static bool settle_sharing(Draft *draft, const Node *nodes, const Placement *placement,
                           bool may_start_mps, Error *error) {
    int gpus = run_gpu_count(draft->run);
    if (gpus == 0 || gpus == run_gpu_rank_count(draft->run)) {
        json_object_set_new(draft->settings, "sharing", json_null());
        return true;
    }
    bool mps = has_mps(nodes, placement, may_start_mps, error);
    if (!json_says(draft->settings, "sharing", "auto"))
        return mps || json_says(draft->settings, "sharing", "timeslice") ||
               fail(error, "sharing is mps, but %s; use sharing=timeslice", error->text);
    json_set_text(draft->settings, "sharing", "mps");
    json_object_set_new(draft->run, "sharing_is_auto", json_true());
    if (!mps)
        run_fall_back_to_turns(draft->run, error->text);
    return true;
}

static bool cores_are_shared(const Node *nodes, const Placement *placement) {
    AUTO_FREE int *threads_on = memory_zeroed((size_t)placement->ranks, sizeof *threads_on);
    for (const Seat *seat = placement->seats; seat < placement->seats + placement->ranks; seat++)
        if ((threads_on[seat->node] += placement->threads) > nodes[seat->node].slots)
            return true;
    return false;
}

void draft_seat(Draft *draft, const Node *nodes, const Placement *placement, bool may_start_mps) {
    json_set_count(draft->settings, "nodes", placement->nodes);
    json_set_count(draft->settings, "ranks", placement->ranks);
    json_set_count(draft->settings, "threads", placement->threads);
    for (int rank = 0; rank < placement->ranks; rank++) {
        const Seat *seat = &placement->seats[rank];
        json_array_append_new(
            json_object_get(draft->run, "ranks"),
            describe_seat(draft, &nodes[seat->node], seat, rank, placement->ranks));
    }
    bool crowded = cores_are_shared(nodes, placement);
    json_object_set_new(draft->run, "cores_shared", json_boolean(crowded));
    if (crowded)
        run_warn(draft->run, "there are more threads than cores, so they share");
    Error reason;
    bool grown = draft_grow(draft, placement->ranks, &reason);
    draft_settle_balance(draft, nodes, placement);
    if (!grown || !settle_sharing(draft, nodes, placement, may_start_mps, &reason) ||
        !draft_check_memory(draft, nodes, placement, &reason))
        draft_skip(draft, reason.text);
}

bool drafts_add(Drafts *drafts, Draft *draft, Error *error) {
    AUTO_FREE char *identity = json_dumps(draft->settings, JSON_COMPACT | JSON_SORT_KEYS);
    if (!json_has(drafts->seen, identity))
        json_array_append(drafts->runs, draft->run);
    json_object_set_new(drafts->seen, identity, json_true());
    json_decref(draft->run);
    return json_array_size(drafts->runs) <= JOB_MOST_RUNS ||
           fail(error, "with doubling, the sweep passes the limit of 10,000 runs; split the job");
}

json_t *drafts_finish(Drafts *drafts, bool ok, Error *error) {
    json_auto_t *runs = drafts->runs;
    json_decref(drafts->seen);
    for (size_t i = 0; ok && i < json_array_size(runs); i++)
        if (!json_says(json_array_get(runs, i), "status", "skipped"))
            return json_incref(runs);
    if (ok)
        error_set(error, "%s%s",
                  json_array_size(runs) > 1 ? "no run can be placed; the first: " : "",
                  json_get_text(json_array_get(runs, 0), "reason"));
    return NULL;
}
