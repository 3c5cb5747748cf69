/* How many ranks go on which nodes. */
#include "place/place.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static int at_least_one(int count) {
    return count > 1 ? count : 1;
}

static int ranks_that_cores_hold(const Node *node, PlaceRequest request) {
    return node_slots(node) / at_least_one(request.threads);
}

static int ranks_for_gpus(const Node *node, PlaceRequest request) {
    return request.on_gpus ? node->gpus.count * at_least_one(request.ranks_per_gpu) : 0;
}

/* What `ranks: all` puts on the node. */
static int full_load(const Node *node, PlaceRequest request) {
    int on_gpus = ranks_for_gpus(node, request);
    if (request.ranks_per_node)
        return request.ranks_per_node;
    /* A given count of hybrid ranks uses every node's GPUs before any CPU. */
    if (request.on_gpus && (!request.hybrid || request.ranks))
        return on_gpus;
    int most = request.threads ? ranks_that_cores_hold(node, request)
                               : on_gpus + (node_slots(node) > on_gpus);
    return at_least_one(most > on_gpus ? most : on_gpus);
}

static int fewest_nodes(const Node *nodes, int node_count, PlaceRequest request) {
    if (!request.ranks)
        return node_count;
    int used = 0;
    for (int held = 0; held < request.ranks && used < node_count; used++) {
        int load = full_load(&nodes[used], request);
        int cores_hold = ranks_that_cores_hold(&nodes[used], request);
        held += load < cores_hold || request.oversubscribe ? load : cores_hold;
    }
    return used < request.ranks ? used : request.ranks;
}

/* Ranks go first where cores are free, then where they share least, then where there are fewest. */
static double crowding(const Node *node, int ranks, PlaceRequest request) {
    int cores_hold = ranks_that_cores_hold(node, request);
    int layer = request.on_gpus ? ranks / node->gpus.count : 0;
    if (ranks > 0 && ranks >= cores_hold)
        return 1e12 * (1 + (double)ranks / node_slots(node));
    return 1e6 * layer + ranks;
}

static void spread(const Node *nodes, int used, PlaceRequest request, int *ranks_on) {
    for (int node = 0; node < used && !request.ranks; node++)
        ranks_on[node] = full_load(&nodes[node], request);
    for (int rank = 0; rank < request.ranks; rank++) {
        int best = 0;
        for (int node = 1; node < used; node++)
            if (crowding(&nodes[node], ranks_on[node], request) <
                crowding(&nodes[best], ranks_on[best], request))
                best = node;
        ranks_on[best]++;
    }
}

static bool count_ranks(const Node *nodes, int node_count, PlaceRequest request,
                        Placement *placement, int *ranks_on, Error *error) {
    *placement = (Placement){.threads = request.threads};
    if (request.nodes > node_count)
        return fail(error,
                    "nodes is %d, but there %s only %d; lower it, or name more with --hosts "
                    "or a cluster file",
                    request.nodes, node_count == 1 ? "is" : "are", node_count);
    if (request.ranks && request.nodes > request.ranks)
        return fail(error, "%d rank%s cannot use %d nodes; raise ranks or lower nodes",
                    request.ranks, text_plural(request.ranks), request.nodes);
    placement->nodes = request.nodes ? request.nodes : fewest_nodes(nodes, node_count, request);
    for (const Node *node = nodes; request.on_gpus && node < nodes + placement->nodes; node++) {
        const char *why = node->why_no_gpu;
        if (node->gpus.count == 0)
            return fail(
                error, "device is %s, but %s has no usable GPU%s%s (device=cpu runs without)",
                request.hybrid ? "hybrid" : "gpu", node->host, why ? ": " : "", why ? why : "");
    }
    spread(nodes, placement->nodes, request, ranks_on);
    for (int node = 0; node < placement->nodes; node++) {
        int spare = at_least_one(node_slots(&nodes[node]) / at_least_one(ranks_on[node]));
        placement->ranks += ranks_on[node];
        if (!request.threads && (node == 0 || spare < placement->threads))
            placement->threads = spare;
    }
    return true;
}

bool place_count(const Node *nodes, int node_count, PlaceRequest request, Placement *placement,
                 Error *error) {
    AUTO_FREE int *ranks_on = memory_zeroed((size_t)node_count, sizeof *ranks_on);
    return count_ranks(nodes, node_count, request, placement, ranks_on, error);
}

static bool refuse_too_many(const Node *nodes, const Placement *placement, const Node *full,
                            int ranks, Error *error) {
    int cores = 0, threads = placement->threads;
    for (int node = 0; node < placement->nodes; node++)
        cores += node_slots(&nodes[node]);
    AUTO_FREE char *overall =
        placement->nodes == 1 ? text_copy("")
                              : text_format(" (the job has %d ranks, and its %d nodes %d cores)",
                                            placement->ranks, placement->nodes, cores);
    return fail(error,
                "%d rank%s of %d thread%s would need %lld cores on %s, which has %d%s; ask for "
                "fewer, or set oversubscribe=true to share cores",
                ranks, text_plural(ranks), threads, text_plural(threads),
                (long long)ranks * threads, full->host, node_slots(full), overall);
}

static int gpus_used(const Node *nodes, int used, const int *ranks_on) {
    int gpus = 0;
    for (int node = 0; node < used; node++)
        gpus += ranks_on[node] < nodes[node].gpus.count ? ranks_on[node] : nodes[node].gpus.count;
    return gpus;
}

/* Where other jobs hold cores or GPUs, spreads the same ranks over what is free, if that is as good
 * as what they would have on idle nodes. It may take more nodes. */
static void spread_over_free(const Node *nodes, int node_count, PlaceRequest request,
                             Placement *placement, int *ranks_on) {
    AUTO_FREE Node *views = memory_zeroed((size_t)node_count, sizeof *views);
    AUTO_FREE int *on_free = memory_zeroed((size_t)node_count, sizeof *on_free);
    int usable = 0;
    bool differ = false;
    for (; usable < node_count; usable++) {
        Node *view = &views[usable];
        *view = nodes[usable];
        view->slots = node_free_cores(&nodes[usable]);
        view->gpus.count = node_free_gpus(&nodes[usable]);
        differ = differ || view->slots < node_slots(&nodes[usable]) ||
                 view->gpus.count < nodes[usable].gpus.count;
        if (view->slots < placement->threads || (request.on_gpus && view->gpus.count == 0))
            break;
    }
    request.threads = placement->threads;
    request.oversubscribe = false;
    Placement free_one;
    Error unused;
    if (!request.ranks || !differ || usable == 0 ||
        !count_ranks(views, usable, request, &free_one, on_free, &unused))
        return;
    for (int node = 0; node < free_one.nodes; node++)
        if ((long long)on_free[node] * request.threads > views[node].slots)
            return;
    if (request.on_gpus &&
        gpus_used(views, free_one.nodes, on_free) < gpus_used(nodes, placement->nodes, ranks_on))
        return;
    *placement = free_one;
    memcpy(ranks_on, on_free, (size_t)node_count * sizeof *ranks_on);
}

bool place(const Node *nodes, int node_count, PlaceRequest request, Placement *placement,
           Error *error) {
    AUTO_FREE int *ranks_on = memory_zeroed((size_t)node_count, sizeof *ranks_on);
    if (!count_ranks(nodes, node_count, request, placement, ranks_on, error))
        return false;
    for (int node = 0; node < placement->nodes && !request.oversubscribe; node++)
        if ((long long)ranks_on[node] * placement->threads > node_slots(&nodes[node]))
            return refuse_too_many(nodes, placement, &nodes[node], ranks_on[node], error);
    spread_over_free(nodes, node_count, request, placement, ranks_on);
    Assignment *assignments = placement->assignments =
        memory_zeroed((size_t)placement->ranks, sizeof *assignments);
    for (int node = 0; node < placement->nodes; assignments += ranks_on[node++]) {
        bool all_on_gpus = request.on_gpus && !request.hybrid;
        int gpu_ranks = all_on_gpus ? ranks_on[node] : ranks_for_gpus(&nodes[node], request);
        place_on_node(&nodes[node], gpu_ranks, placement->threads, assignments, ranks_on[node]);
        for (int i = 0; i < ranks_on[node]; i++)
            assignments[i].node = node;
    }
    return true;
}

void placement_free(Placement *placement) {
    for (int i = 0; placement->assignments && i < placement->ranks; i++)
        hwloc_bitmap_free(placement->assignments[i].cpus);
    free(placement->assignments);
    placement->assignments = NULL;
}
