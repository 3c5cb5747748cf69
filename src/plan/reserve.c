#include "plan/reserve.h"

#include "base/memory.h"
#include "base/text.h"
#include "plan/draft.h"

#include <stdlib.h>

enum { OURS = 1 << 20 }; /* as `holders`, so that such a core is the last of all to be taken */

/* A run's ranks on one node. */
typedef struct {
    const char *planned_host;
    int first_rank, ranks, gpu_ranks, gpus;
    double memory;
    int node; /* NONE until one is chosen */
} Group;

typedef LIST(Group) Groups;

typedef struct {
    Pool pool;
    const Run *run;
    int avoid;
    Node *views; /* with only the slots, GPUs and memory that the run may have */
    Groups groups;
} Search;

static Groups groups_of(const Run *run) {
    Groups groups = {0};
    FOR_EACH (seat, run->ranks) {
        if (seat == run->ranks.items || !text_equal(seat->host, seat[-1].host))
            LIST_ADD(groups, (Group){.planned_host = seat->host,
                                     .first_rank = seat->rank,
                                     .memory = json_get_real(run->memory, seat->host)});
        Group *group = &groups.items[groups.count - 1];
        bool is_new_gpu = seat->gpu != NONE;
        for (const Seat *other = seat - group->ranks; other < seat; other++)
            is_new_gpu = is_new_gpu && other->gpu != seat->gpu;
        group->ranks++;
        group->gpu_ranks += seat->gpu != NONE;
        group->gpus += is_new_gpu;
    }
    return groups;
}

static void mark(Node *node, const NodeUse *use, int avoid) {
    claims_mark(use->others, node);
    if (avoid & AVOID_OURS)
        claims_add_marks(use->ours, OURS, node);
}

static int fewest_holders_first(const void *left, const void *right) {
    const NodeGpu *a = left, *b = right;
    return a->holders != b->holders ? a->holders - b->holders : a->info.index - b->info.index;
}

/* Its `slots` may become 0, which here means none. */
static void narrow_to_free(Node *view, const NodeUse *use, int avoid) {
    const int too_many = avoid & AVOID_OTHERS ? 1 : OURS;
    int allowed = node_slots(view), open = 0;
    FOR_EACH (core, view->topology) {
        allowed -= core->holders >= OURS;
        open += core->holders < too_many;
    }
    bool is_closed = use->is_lost || (use->has_retry && (avoid & AVOID_RETRIES));
    view->slots = is_closed || allowed < 0 ? 0 : open < allowed ? open : allowed;
    if (view->gpus.count > 0)
        qsort(view->gpus.items, (size_t)view->gpus.count, sizeof(NodeGpu), fewest_holders_first);
    while (view->gpus.count > 0 && view->gpus.items[view->gpus.count - 1].holders >= too_many)
        view->gpus.count--;
    if (avoid & AVOID_OURS)
        view->memory_available -= use->memory;
}

static bool has_room(const Search *search, const Group *group, int index) {
    const Settings *settings = &search->run->settings;
    const Node *view = &search->views[index], *node = &search->pool.nodes[index];
    FOR_EACH (other, search->groups)
        if (other->node == index)
            return false;
    long long cores = (long long)group->ranks * settings->threads;
    if (search->run->cores_shared && cores > node_slots(node))
        cores = node_slots(node);
    bool is_alone = !(view->memory_available < node->memory_available);
    bool lacks_memory =
        group->memory > view->memory_available && (settings->memory_check || !is_alone);
    return cores <= view->slots && group->gpus <= view->gpus.count && !lacks_memory;
}

/* The largest group chooses first. It takes the emptiest node, where neighbours disturb least. */
static bool choose_nodes(Search *search, bool as_planned) {
    FOR_EACH (group, search->groups)
        group->node = NONE;
    for (int turn = 0; turn < search->groups.count; turn++) {
        Group *next = NULL;
        FOR_EACH (group, search->groups)
            if (group->node == NONE && (!next || group->ranks > next->ranks))
                next = group;
        int best = NONE;
        for (int i = 0; next && i < search->pool.count; i++)
            if ((!as_planned || text_equal(search->views[i].host, next->planned_host)) &&
                (best == NONE || search->views[i].slots > search->views[best].slots) &&
                has_room(search, next, i))
                best = i;
        if (best == NONE)
            return false;
        next->node = best;
    }
    return true;
}

static Claim claim_of(const Run *moved, const Placement *placement, const Group *group) {
    Claim claim = {.gpus = json_array()};
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    for (int rank = group->first_rank; rank < group->first_rank + group->ranks; rank++) {
        const Seat *seat = &moved->ranks.items[rank];
        hwloc_bitmap_or(cpus, cpus, placement->assignments[rank].cpus); /* even if not bound */
        if (seat->gpu != NONE)
            json_append_once(claim.gpus,
                             claim_gpu_name(seat->gpu_uuid, seat->gpu_pci, seat->gpu).text);
    }
    claim.cpus = cpus_to_text(cpus);
    hwloc_bitmap_free(cpus);
    return claim;
}

static Reservation reservation_of(const Run *moved, const Placement *placement, Groups groups) {
    size_t count = (size_t)groups.count;
    Reservation made = {groups.count, memory_zeroed(count, sizeof(int)),
                        memory_zeroed(count, sizeof(Claim)), memory_zeroed(count, sizeof(double))};
    for (int i = 0; i < groups.count; i++) {
        const Group *group = &groups.items[i];
        made.nodes[i] = group->node;
        made.claims[i] = claim_of(moved, placement, group);
        made.memory[i] = json_get_real(moved->memory, moved->ranks.items[group->first_rank].host);
    }
    return made;
}

/* False if the chosen nodes will not do after all, as when a GPU there has too little memory. */
static bool move(const Search *search, Reservation *reservation, Run *moved) {
    const Run *run = search->run;
    Placement placement = {search->groups.count, run->ranks.count, run->settings.threads,
                           memory_zeroed((size_t)run->ranks.count, sizeof(Assignment))};
    AUTO_FREE Node *chosen = memory_zeroed((size_t)placement.nodes, sizeof *chosen);
    for (int i = 0; i < placement.nodes; i++) {
        const Group *group = &search->groups.items[i];
        Assignment *ranks = placement.assignments + group->first_rank;
        chosen[i] = search->views[group->node];
        chosen[i].gpus.count = group->gpus;
        place_on_node(&chosen[i], group->gpu_ranks, placement.threads, ranks, group->ranks);
        for (int rank = 0; rank < group->ranks; rank++)
            ranks[rank].node = i;
    }
    Draft draft = {
        .workload = settings_workload(&run->settings), .run = run_copy(run), .nodes = chosen};
    bool ok = draft_move(&draft, &placement);
    if (ok)
        *reservation = reservation_of(&draft.run, &placement, search->groups);
    if (ok && moved)
        *moved = draft.run;
    else
        run_free(&draft.run);
    placement_free(&placement);
    return ok;
}

bool reserve(Pool pool, const Run *run, int avoid, Reservation *reservation, Run *moved) {
    for (int i = 0; i < pool.count; i++)
        mark(&pool.nodes[i], &pool.uses[i], avoid);
    Search search = {pool, run, avoid, draft_narrow_gpus(pool.nodes, pool.count, &run->settings),
                     groups_of(run)};
    for (int i = 0; i < pool.count; i++)
        narrow_to_free(&search.views[i], &pool.uses[i], avoid);
    /* The plan's own nodes are known to do, so among unlike nodes no run is left without any. */
    bool ok = (choose_nodes(&search, false) && move(&search, reservation, moved)) ||
              (choose_nodes(&search, true) && move(&search, reservation, moved));
    draft_free_narrowed(search.views, pool.count);
    free(search.groups.items);
    return ok;
}

void reservation_free(Reservation *reservation) {
    for (int i = 0; i < reservation->count; i++)
        schema_free(&claim_schema, &reservation->claims[i]);
    free(reservation->nodes);
    free(reservation->claims);
    free(reservation->memory);
    *reservation = (Reservation){0};
}

void pool_add(Pool pool, const Reservation *reservation) {
    for (int i = 0; i < reservation->count; i++) {
        NodeUse *use = &pool.uses[reservation->nodes[i]];
        LIST_ADD(use->ours, reservation->claims[i]);
        use->memory += reservation->memory[i];
    }
}

void pool_forget_ours(Pool pool) {
    for (NodeUse *use = pool.uses; use < pool.uses + pool.count; use++) {
        free(use->ours.items);
        *use = (NodeUse){.others = use->others, .is_lost = use->is_lost};
    }
}

bool pool_is_full(Pool pool) {
    for (int i = 0; i < pool.count; i++) {
        Node *node = &pool.nodes[i];
        claims_mark(pool.uses[i].ours, node);
        int held = 0;
        FOR_EACH (core, node->topology)
            held += core->holders > 0;
        if (!pool.uses[i].is_lost && held < node_slots(node))
            return false;
    }
    return true;
}

bool runs_are_concurrent(Runs runs) {
    FOR_EACH (run, runs)
        if (!run->settings.concurrent)
            return false;
    return runs.count > 1;
}

int reserve_first_runs(Runs runs, Node *nodes, int count) {
    AUTO_FREE NodeUse *uses = memory_zeroed((size_t)count, sizeof *uses);
    AUTO_FREE Reservation *made = memory_zeroed((size_t)runs.count, sizeof *made);
    Pool pool = {nodes, uses, count};
    int started = 0;
    FOR_EACH (run, runs) {
        Run moved;
        if (run->status != STATUS_QUEUED)
            continue;
        if (!reserve(pool, run, AVOID_OURS, &made[started], &moved))
            break;
        pool_add(pool, &made[started++]);
        run_free(run);
        *run = moved;
    }
    pool_forget_ours(pool);
    for (int i = 0; i < started; i++)
        reservation_free(&made[i]);
    return started;
}
