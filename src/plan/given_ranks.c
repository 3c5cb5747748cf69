/* Planning for ranks that mpirun or srun started. */
#include "plan/draft.h"

#include "base/memory.h"
#include "base/text.h"
#include "result/run.h"

/* Ranks that were given the same cores and GPUs divide them; each such group counts as a node. */
static bool same_view(const Node *a, const Node *b) {
    return text_equal(a->host, b->host) &&
           json_equal(json_object_get(a->facts, "cpus"), json_object_get(b->facts, "cpus")) &&
           json_equal(json_object_get(a->facts, "gpus"), json_object_get(b->facts, "gpus"));
}

/* Sets each seat's node to the first rank of its group; returns the cores that every rank can have.
 */
static int form_groups(const Node *views, Placement *placement, int *group_size) {
    json_auto_t *hosts = json_object();
    for (int rank = 0; rank < placement->ranks; rank++) {
        int first = 0;
        while (!same_view(&views[first], &views[rank]))
            first++;
        placement->seats[rank].node = first;
        group_size[first]++;
        json_object_set_new(hosts, views[rank].host, json_true());
    }
    placement->nodes = (int)json_object_size(hosts);
    int cores = views[0].slots;
    for (int first = 0; first < placement->ranks; first++)
        if (group_size[first] && views[first].slots / group_size[first] < cores)
            cores = views[first].slots / group_size[first];
    return cores > 1 ? cores : 1;
}

/* How many of the first `ranks` ranks see the GPUs that `view` does. */
static int users_of_gpus(const Node *views, int ranks, const Node *view) {
    int count = 0;
    for (const Node *other = views; other < views + ranks; other++)
        count +=
            text_equal(other->host, view->host) &&
            json_equal(json_object_get(other->facts, "gpus"), json_object_get(view->facts, "gpus"));
    return count;
}

static void seat_group(const Node *views, int first, int size, Request request,
                       Placement *placement) {
    const Node *view = &views[first];
    AUTO_FREE Seat *seats = memory_zeroed((size_t)size, sizeof *seats);
    place_on_node(view, request.on_gpus ? size : 0, placement->threads, seats, size);
    /* Groups that see the same GPUs from different cores must not all begin with the first one. */
    bool take_turns = request.on_gpus && users_of_gpus(views, placement->ranks, view) > size;
    for (int rank = first, next = 0; next < size; rank++) {
        Seat *seat = &placement->seats[rank];
        if (seat->node != first)
            continue;
        seat->cpus = seats[next].cpus;
        seat->gpu =
            take_turns ? users_of_gpus(views, rank, view) % view->gpu_count : seats[next].gpu;
        if (request.hybrid && users_of_gpus(views, rank, view) >= view->gpu_count)
            seat->gpu = -1;
        next++;
    }
}

static void override_layout(Draft *draft, int ranks) {
    static const char *const keys[] = {"ranks", "ranks_per_node", "ranks_per_gpu", "nodes"};
    for (size_t i = 0; i < LENGTH(keys); i++) {
        if (draft_was_given(draft, keys[i]) &&
            (i > 0 || json_get_count(draft->settings, "ranks") != ranks))
            run_warn(draft->run,
                     "%s is ignored, since the processes that were started are the ranks", keys[i]);
        json_object_set_new(draft->settings, keys[i], json_null());
    }
}

static void seat_ranks(Draft *draft, const Node *views, int ranks) {
    Request request = {.on_gpus = !json_says(draft->settings, "device", "cpu"),
                       .hybrid = json_says(draft->settings, "device", "hybrid")};
    for (int rank = 0; request.on_gpus && rank < ranks; rank++) {
        Error reason;
        Placement unused;
        if (!place_count(&views[rank], 1, request, &unused, &reason)) {
            draft_skip(draft, reason.text);
            return;
        }
    }
    AUTO_FREE int *group_size = memory_zeroed((size_t)ranks, sizeof *group_size);
    Placement placement = {.ranks = ranks, .seats = memory_zeroed((size_t)ranks, sizeof(Seat))};
    int spare_cores = form_groups(views, &placement, group_size);
    int threads = (int)json_get_count(draft->settings, "threads");
    placement.threads = threads ? threads : spare_cores;
    for (int first = 0; first < ranks; first++)
        if (group_size[first])
            seat_group(views, first, group_size[first], request, &placement);
    override_layout(draft, ranks);
    draft_seat(draft, views, &placement, false);
    placement_free(&placement);
}

json_t *plan_runs_for_ranks(const Job *job, const Node *views, int ranks, Error *error) {
    Drafts drafts = {json_array(), json_object()};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(job->runs); i++) {
        Draft draft;
        if (draft_begin(&draft, json_array_get(job->runs, i), views, ranks, error) &&
            (!draft.workload->program ||
             fail(error, "this job starts a program with an MPI_Init of its own, so it cannot run "
                         "under mpirun or srun; start clusterrun once, and it starts the ranks"))) {
            seat_ranks(&draft, views, ranks);
            ok = drafts_add(&drafts, &draft, error);
        } else {
            json_decref(draft.run);
            ok = false;
        }
    }
    return drafts_finish(&drafts, ok, error);
}
