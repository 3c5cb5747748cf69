#include "plan/draft.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>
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

const GpuInfo *draft_gpu_of(const Draft *draft, int rank) {
    const Assignment *at = &draft->placement->assignments[rank];
    return at->gpu == NONE ? NULL : &draft->nodes[at->node].gpus.items[at->gpu].info;
}

static Seat seat_of(const Draft *draft, int rank) {
    const Assignment *at = &draft->placement->assignments[rank];
    const Node *node = &draft->nodes[at->node];
    const GpuInfo *gpu = draft_gpu_of(draft, rank);
    Seat seat;
    schema_init(&seat_schema, &seat);
    seat.rank = rank;
    seat.host = text_copy(node->host);
    seat.cpus =
        draft->run.settings.bind == BIND_NONE ? text_copy(node->cpus) : cpus_to_text(at->cpus);
    seat.device = gpu ? DEVICE_GPU : DEVICE_CPU;
    if (gpu) {
        seat.api = gpu->api;
        seat.gpu = gpu->index;
        seat.gpu_uuid = *gpu->uuid ? text_copy(gpu->uuid) : NULL;
        seat.gpu_pci = *gpu->pci && !*gpu->uuid ? text_copy(gpu->pci) : NULL;
    }
    seat.share = 1.0 / draft->placement->ranks;
    return seat;
}

static bool has_mps(const Draft *draft, bool may_start, Error *why_not) {
    for (int rank = 0; rank < draft->placement->ranks; rank++) {
        const Node *node = &draft->nodes[draft->placement->assignments[rank].node];
        const GpuInfo *gpu = draft_gpu_of(draft, rank);
        if (gpu && !gpu_driver(gpu->api)->sharing)
            return fail(why_not, "%s uses %s, which has no MPS", node->host,
                        gpu_driver(gpu->api)->title);
        if (node->mps == MPS_ABSENT)
            return fail(why_not, "%s has no MPS (a Jetson has it from JetPack 6.1)", node->host);
        if (!may_start && node->mps != MPS_RUNNING)
            return fail(why_not,
                        "no MPS server runs on %s, and only ranks that clusterrun starts "
                        "itself get a private one",
                        node->host);
    }
    return true;
}

static bool settle_sharing(Draft *draft, bool may_start_mps, Error *error) {
    Run *run = &draft->run;
    int gpu_ranks = run_gpu_rank_count(run);
    if (gpu_ranks == 0 || gpu_ranks == run_gpu_count(run)) {
        run->settings.sharing = SHARING_UNSET;
        return true;
    }
    bool mps = has_mps(draft, may_start_mps, error);
    if (run->settings.sharing != SHARING_AUTO)
        return mps || run->settings.sharing == SHARING_TIMESLICE ||
               fail(error, "sharing is mps, but %s; use sharing=timeslice", error->text);
    run->settings.sharing = SHARING_MPS;
    run->sharing_is_auto = true;
    if (!mps)
        run_fall_back_to_turns(run, error->text);
    return true;
}

static bool cores_are_shared(const Node *nodes, const Placement *placement) {
    AUTO_FREE int *threads_on = memory_zeroed((size_t)placement->ranks, sizeof *threads_on);
    for (int rank = 0; rank < placement->ranks; rank++) {
        int node = placement->assignments[rank].node;
        if ((threads_on[node] += placement->threads) > node_slots(&nodes[node]))
            return true;
    }
    return false;
}

static void estimate_time(Draft *draft) {
    Run *run = &draft->run;
    const int gpus = run_gpu_count(run), sharing = gpus ? run_gpu_rank_count(run) / gpus : 1;
    for (int rank = 0; rank < draft->placement->ranks; rank++) {
        const GpuInfo *gpu = draft_gpu_of(draft, rank);
        const char *isa = draft->nodes[draft->placement->assignments[rank].node].isa;
        run->rough_seconds =
            fmax(run->rough_seconds,
                 draft->workload->rough_seconds(&run->settings, gpu, isa) * (gpu ? sharing : 1));
    }
}

void draft_place(Draft *draft, const Placement *placement, bool may_start_mps) {
    Run *run = &draft->run;
    draft->placement = placement;
    run->settings.nodes = placement->nodes;
    run->settings.ranks = placement->ranks;
    run->settings.threads = placement->threads;
    for (int rank = 0; rank < placement->ranks; rank++)
        LIST_ADD(run->ranks, seat_of(draft, rank));
    run->cores_shared = cores_are_shared(draft->nodes, placement);
    if (run->cores_shared)
        run_warn(run, "there are more threads than cores, so they share");
    Error reason;
    bool grown = draft_grow(draft, placement->ranks, &reason);
    draft_settle_balance(draft);
    const Workload *workload = draft->workload;
    if (!grown || (workload->accepts_ranks && !workload->accepts_ranks(&run->settings, &reason)) ||
        !settle_sharing(draft, may_start_mps, &reason) || !draft_check_memory(draft, &reason))
        draft_skip(draft, reason.text);
    else if (workload->rough_seconds && draft_has_size(draft))
        estimate_time(draft);
    draft->placement = NULL;
}

bool draft_move(Draft *draft, const Placement *placement) {
    Run *run = &draft->run;
    AUTO_FREE double *shares = memory_zeroed((size_t)placement->ranks, sizeof *shares);
    bool keeps_shares = run->shares_fixed;
    draft->placement = placement;
    FOR_EACH (seat, run->ranks) {
        Seat moved = seat_of(draft, seat->rank);
        keeps_shares = keeps_shares && text_equal(seat->host, moved.host);
        shares[seat->rank] = seat->share;
        schema_free(&seat_schema, seat);
        *seat = moved;
    }
    run->shares_fixed = false;
    if (run->balance_is_auto)
        run->settings.balance = BALANCE_AUTO;
    if (run->sharing_is_auto)
        run->settings.sharing = SHARING_AUTO;
    draft_settle_balance(draft);
    if (keeps_shares)
        run_fix_shares(run, shares);
    json_object_clear(run->memory);
    Error unused;
    bool ok = settle_sharing(draft, true, &unused) && draft_check_memory(draft, &unused);
    draft->placement = NULL;
    return ok;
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
