/* Settles `balance`, and the shares that a run starts from. */
#include "plan/draft.h"

#include "base/memory.h"
#include "base/text.h"

static int ranks_on_its_gpu(const Placement *placement, const Assignment *at) {
    int count = 0;
    for (int rank = 0; rank < placement->ranks; rank++)
        count += placement->assignments[rank].node == at->node &&
                 placement->assignments[rank].gpu == at->gpu;
    return count;
}

/* Equal for ranks that should be equally fast. */
static char *describe_hardware(const Draft *draft, int rank) {
    const Assignment *at = &draft->placement->assignments[rank];
    const Node *node = &draft->nodes[at->node];
    const char *facts[] = {node->board.model, node->board.power_mode,
                           at->gpu == NONE ? node->cpu : NULL};
    char *text = text_copy("");
    for (size_t i = 0; i < LENGTH(facts); i++)
        text_append(&text, "%s|", facts[i] ? facts[i] : "");
    if (at->gpu != NONE) {
        const GpuInfo *gpu = &node->gpus.items[at->gpu].info;
        text_append(&text, "%s %d %d / %d", gpu->name, gpu->api, gpu->multiprocessors,
                    ranks_on_its_gpu(draft->placement, at));
        return text;
    }
    long long speed = 0;
    FOR_EACH (core, node->topology)
        speed += hwloc_bitmap_intersects(core->cpus, at->cpus) ? core->speed : 0;
    text_append(&text, "%lld", speed);
    return text;
}

static bool hardware_differs(const Draft *draft) {
    AUTO_FREE char *first = describe_hardware(draft, 0);
    for (int rank = 1; rank < draft->placement->ranks; rank++) {
        AUTO_FREE char *other = describe_hardware(draft, rank);
        if (!text_equal(first, other))
            return true;
    }
    return false;
}

/* The GPUs must hold the whole job, since the CPUs may turn out to be of no use. */
static void start_on_gpus(const Workload *workload, Run *run, int gpu_ranks) {
    FOR_EACH (seat, run->ranks)
        seat->share = seat->gpu == NONE ? 0 : 1.0 / gpu_ranks;
    /* With no more pieces than GPUs, a CPU would only be the last to finish. */
    if (workload->most_ranks && workload->most_ranks(&run->settings) <= gpu_ranks)
        run_fix_shares(run, NULL);
}

void draft_settle_balance(Draft *draft) {
    Run *run = &draft->run;
    Settings *settings = &run->settings;
    int gpu_ranks = run_gpu_rank_count(run);
    if (settings->device == DEVICE_HYBRID && gpu_ranks == run->ranks.count)
        run_note(run, "device is hybrid, but the layout leaves no rank for the CPU");
    if (draft->workload->program || draft->workload->is_indivisible) {
        if (settings->balance == BALANCE_MEASURED)
            run_note(run, "balance does not apply, since this work cannot be split");
        settings->balance = BALANCE_UNSET;
        return;
    }
    if (settings->balance == BALANCE_AUTO) {
        run->balance_is_auto = settings->concurrent;
        bool differs = hardware_differs(draft);
        settings->balance = differs ? BALANCE_MEASURED : BALANCE_EVEN;
        if (differs && settings->device != DEVICE_HYBRID)
            run_note(run, "balance auto took measured, since the ranks' hardware differs");
    }
    if (settings->balance == BALANCE_MEASURED && gpu_ranks > 0 && gpu_ranks < run->ranks.count)
        start_on_gpus(draft->workload, run, gpu_ranks);
}
