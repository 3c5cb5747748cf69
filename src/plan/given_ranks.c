/* Planning for ranks that mpirun or srun started. */
#include "plan/plan.h"

#include "base/memory.h"
#include "base/text.h"
#include "plan/draft.h"

static bool same_gpus(const Node *a, const Node *b) {
    bool same = text_equal(a->host, b->host) && a->gpus.count == b->gpus.count;
    for (int i = 0; same && i < a->gpus.count; i++) {
        const GpuInfo *ours = &a->gpus.items[i].info, *theirs = &b->gpus.items[i].info;
        same = text_equal(ours->uuid, theirs->uuid) && text_equal(ours->pci, theirs->pci);
    }
    return same;
}

/* Ranks that were given the same cores and GPUs divide them; each such group counts as a node,
 * numbered as its first rank. Returns the cores that every rank can have. */
static int form_groups(const Node *views, Placement *placement, int *group_size) {
    json_auto_t *hosts = json_object();
    for (int rank = 0; rank < placement->ranks; rank++) {
        int first = 0;
        while (first < rank && !(text_equal(views[first].cpus, views[rank].cpus) &&
                                 same_gpus(&views[first], &views[rank])))
            first++;
        placement->assignments[rank].node = first;
        group_size[first]++;
        json_object_set_new(hosts, views[rank].host, json_true());
    }
    placement->nodes = (int)json_object_size(hosts);
    int cores = node_slots(&views[0]);
    for (int first = 0; first < placement->ranks; first++)
        if (group_size[first] && node_slots(&views[first]) / group_size[first] < cores)
            cores = node_slots(&views[first]) / group_size[first];
    return cores > 1 ? cores : 1;
}

/* How many of the first `ranks` ranks see the GPUs that `view` does. */
static int users_of_gpus(const Node *views, int ranks, const Node *view) {
    int count = 0;
    for (const Node *other = views; other < views + ranks; other++)
        count += same_gpus(other, view);
    return count;
}

static void place_group(const Node *views, int first, int size, PlaceRequest request,
                        Placement *placement) {
    const Node *view = &views[first];
    AUTO_FREE Assignment *group = memory_zeroed((size_t)size, sizeof *group);
    place_on_node(view, request.on_gpus ? size : 0, placement->threads, group, size);
    /* Groups that see the same GPUs from different cores must not all begin with the first one. */
    bool take_turns = request.on_gpus && users_of_gpus(views, placement->ranks, view) > size;
    for (int rank = first, next = 0; next < size; rank++) {
        Assignment *at = &placement->assignments[rank];
        if (at->node != first)
            continue;
        at->cpus = group[next].cpus;
        at->gpu =
            take_turns ? users_of_gpus(views, rank, view) % view->gpus.count : group[next].gpu;
        if (request.hybrid && users_of_gpus(views, rank, view) >= view->gpus.count)
            at->gpu = NONE;
        next++;
    }
}

static void ignore_count(Draft *draft, const char *key, int *count) {
    if (json_has(draft->from_job->given, key))
        run_warn(&draft->run, "%s is ignored, since the processes that were started are the ranks",
                 key);
    *count = NONE;
}

static void override_layout(Draft *draft, int ranks) {
    Settings *settings = &draft->run.settings;
    if (settings->ranks != ranks)
        ignore_count(draft, NAME_OF(Settings, ranks), &settings->ranks);
    ignore_count(draft, NAME_OF(Settings, ranks_per_node), &settings->ranks_per_node);
    ignore_count(draft, NAME_OF(Settings, ranks_per_gpu), &settings->ranks_per_gpu);
    ignore_count(draft, NAME_OF(Settings, nodes), &settings->nodes);
}

static void place_ranks(Draft *draft, int ranks) {
    const Node *views = draft->nodes;
    PlaceRequest asked = draft_request(draft, ranks);
    PlaceRequest request = {.on_gpus = asked.on_gpus, .hybrid = asked.hybrid};
    for (int rank = 0; request.on_gpus && rank < ranks; rank++) {
        Error reason;
        Placement unused;
        if (!place_count(&views[rank], 1, request, &unused, &reason)) {
            draft_skip(draft, reason.text);
            return;
        }
    }
    AUTO_FREE int *group_size = memory_zeroed((size_t)ranks, sizeof *group_size);
    Placement placement = {.ranks = ranks,
                           .assignments = memory_zeroed((size_t)ranks, sizeof(Assignment))};
    int spare_cores = form_groups(views, &placement, group_size);
    placement.threads = asked.threads ? asked.threads : spare_cores;
    for (int first = 0; first < ranks; first++)
        if (group_size[first])
            place_group(views, first, group_size[first], request, &placement);
    override_layout(draft, ranks);
    draft_place(draft, &placement, false);
    placement_free(&placement);
}

bool plan_runs_for_ranks(Runs *runs, const Job *job, const Node *views, int ranks, Error *error) {
    Drafts drafts = drafts_begin(runs);
    bool ok = true;
    for (int i = 0; ok && i < job->runs.count; i++) {
        Draft draft;
        if (draft_begin(&draft, &job->runs.items[i], job->memo, views, ranks, ranks, error) &&
            (!draft.workload->program ||
             fail(error, "this job starts a program with an MPI_Init of its own, so it cannot run "
                         "under mpirun or srun; start clusterrun once, and it starts the ranks"))) {
            place_ranks(&draft, ranks);
            ok = drafts_add(&drafts, &draft, error);
        } else {
            run_free(&draft.run);
            ok = false;
        }
        draft_free_narrowed(draft.nodes, ranks);
    }
    return drafts_finish(&drafts, ok, error);
}
