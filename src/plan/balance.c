/* Settles `balance`, and the shares that a run starts from. */
#include "plan/draft.h"

#include "base/memory.h"
#include "base/text.h"
#include "result/run.h"

static int ranks_on_its_gpu(const Placement *placement, const Seat *seat) {
    int count = 0;
    for (const Seat *other = placement->seats; other < placement->seats + placement->ranks; other++)
        count += other->node == seat->node && other->gpu == seat->gpu;
    return count;
}

/* Equal for ranks that should be equally fast. */
static char *describe_hardware(const Node *nodes, const Placement *placement, const Seat *seat) {
    const Node *node = &nodes[seat->node];
    const json_t *board = json_object_get(node->facts, "board");
    const char *facts[] = {json_get_text(board, "model"), json_get_text(board, "power_mode"),
                           seat->gpu < 0 ? json_get_text(node->facts, "cpu") : NULL};
    char *text = text_copy("");
    for (size_t i = 0; i < LENGTH(facts); i++)
        text_append(&text, "%s|", facts[i] ? facts[i] : "");
    if (seat->gpu >= 0) {
        const GpuInfo *gpu = &node->gpus[seat->gpu].info;
        text_append(&text, "%s %d / %d", gpu->name, gpu->multiprocessors,
                    ranks_on_its_gpu(placement, seat));
        return text;
    }
    long long speed = 0;
    for (const Core *core = node->cores; core < node->cores + node->core_count; core++)
        speed += hwloc_bitmap_intersects(core->cpus, seat->cpus) ? core->speed : 0;
    text_append(&text, "%lld", speed);
    return text;
}

static bool hardware_differs(const Node *nodes, const Placement *placement) {
    AUTO_FREE char *first = describe_hardware(nodes, placement, &placement->seats[0]);
    for (int rank = 1; rank < placement->ranks; rank++) {
        AUTO_FREE char *other = describe_hardware(nodes, placement, &placement->seats[rank]);
        if (!text_equal(first, other))
            return true;
    }
    return false;
}

/* The GPUs must hold the whole job, since the CPUs may turn out to be of no use. */
static void start_on_gpus(Draft *draft, int gpu_ranks) {
    /* With no more pieces than GPUs, a CPU would only be the last to finish. */
    bool too_few =
        draft->workload->most_ranks && draft->workload->most_ranks(draft->settings) <= gpu_ranks;
    size_t rank;
    json_t *seat;
    json_array_foreach (json_object_get(draft->run, "ranks"), rank, seat)
        json_set_real(seat, "share", json_has(seat, "gpu") ? 1.0 / gpu_ranks : 0);
    if (too_few)
        run_fix_shares(draft->run, NULL);
}

void draft_settle_balance(Draft *draft, const Node *nodes, const Placement *placement) {
    json_t *settings = draft->settings;
    int gpu_ranks = run_gpu_rank_count(draft->run);
    if (json_says(settings, "device", "hybrid") && gpu_ranks == placement->ranks)
        run_note(draft->run, "device is hybrid, but the layout leaves no rank for the CPU");
    if (!draft->workload->run) {
        if (json_says(settings, "balance", "measured"))
            run_note(draft->run, "balance does not apply, since this work cannot be split");
        json_object_set_new(settings, "balance", json_null());
        return;
    }
    if (json_says(settings, "balance", "auto")) {
        bool differs = hardware_differs(nodes, placement);
        json_set_text(settings, "balance", differs ? "measured" : "even");
        if (differs && !json_says(settings, "device", "hybrid"))
            run_note(draft->run, "balance auto took measured, since the ranks' hardware differs");
    }
    if (json_says(settings, "balance", "measured") && gpu_ranks > 0 && gpu_ranks < placement->ranks)
        start_on_gpus(draft, gpu_ranks);
}
