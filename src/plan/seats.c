/* Gives a run a seat for each rank, and settles what follows from those: sharing, memory, time. */
#include "plan/draft.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>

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
    bool is_generic = false;
    for (int rank = 0; rank < draft->placement->ranks; rank++) {
        const GpuInfo *gpu = draft_gpu_of(draft, rank);
        const char *isa = draft->nodes[draft->placement->assignments[rank].node].isa;
        is_generic = is_generic || (gpu && gpu->multiprocessors <= 0);
        run->rough_seconds =
            fmax(run->rough_seconds,
                 draft->workload->rough_seconds(&run->settings, gpu, isa) * (gpu ? sharing : 1));
    }
    if (is_generic)
        run_note(run, "the rough time is for a generic GPU, since this one's size is not known");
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
