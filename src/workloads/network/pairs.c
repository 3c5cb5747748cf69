#include "workloads/network/pairs.h"

#include "workloads/mpi/team.h"

#include <stdlib.h>

/* Of the best pair's bandwidth. A cable with a broken wire falls to a tenth. */
#define SLOW_PART 0.6

NodePairs pairs_of_nodes(Task *task) {
    NodePairs all = {.hosts = json_array()};
    json_auto_t *own = json_text(task->host), *hosts = team_gather_json(task, own);
    json_auto_t *seen = json_object();
    for (int rank = 0; rank < task->ranks; rank++) {
        json_t *host = json_array_get(hosts, (size_t)rank);
        if (task->settings->nodes > 1 ? json_has(seen, json_string_value(host)) : rank > 1)
            continue;
        json_object_set_new(seen, json_string_value(host), json_true());
        json_array_append(all.hosts, host);
        LIST_ADD(all.ranks, rank);
    }
    for (int first = 0; first < all.ranks.count; first++)
        for (int second = first + 1; second < all.ranks.count; second++)
            LIST_ADD(all.pairs, ((NodePair){.first = first, .second = second}));
    return all;
}

void pairs_free(NodePairs *all) {
    FOR_EACH (pair, all->pairs) {
        free(pair->latencies.items);
        free(pair->bandwidths.items);
    }
    free(all->pairs.items);
    free(all->ranks.items);
    json_decref(all->hosts);
}

Exchange pairs_exchange(const NodePairs *all, const NodePair *pair, size_t size) {
    return (Exchange){PATTERN_PINGPONG, size, all->ranks.items[pair->first],
                      all->ranks.items[pair->second]};
}

const NodePair *pairs_least_bandwidth(const NodePairs *all) {
    const NodePair *slowest = all->pairs.items;
    FOR_EACH (pair, all->pairs)
        if (reals_median(pair->bandwidths) < reals_median(slowest->bandwidths))
            slowest = pair;
    return slowest;
}

const NodePair *pairs_most_latency(const NodePairs *all) {
    const NodePair *slowest = all->pairs.items;
    FOR_EACH (pair, all->pairs)
        if (reals_median(pair->latencies) > reals_median(slowest->latencies))
            slowest = pair;
    return slowest;
}

static json_t *grid_of(const NodePairs *all, bool of_latency) {
    json_t *grid = json_array();
    for (int row = 0; row < all->ranks.count; row++) {
        json_array_append_new(grid, json_array());
        for (int column = 0; column < all->ranks.count; column++)
            json_array_append_new(json_array_get(grid, (size_t)row), json_null());
    }
    FOR_EACH (pair, all->pairs) {
        const size_t first = (size_t)pair->first, second = (size_t)pair->second;
        json_auto_t *value =
            json_real(reals_median(of_latency ? pair->latencies : pair->bandwidths));
        json_array_set(json_array_get(grid, first), second, value);
        json_array_set(json_array_get(grid, second), first, value);
    }
    return grid;
}

static const char *host_at(const NodePairs *all, int place) {
    return json_string_value(json_array_get(all->hosts, (size_t)place));
}

static double best_bandwidth(const NodePairs *all, int of_node) {
    double best = 0;
    FOR_EACH (pair, all->pairs)
        if (of_node == NONE || pair->first == of_node || pair->second == of_node)
            best = fmax(best, reals_median(pair->bandwidths));
    return best;
}

/* A node that is slow with all others is to blame; otherwise it is the path between two. */
static void warn_of_slow_links(const NodePairs *all, Task *task) {
    const double best = best_bandwidth(all, NONE), slow = SLOW_PART * best;
    for (int node = 0; node < all->ranks.count; node++)
        if (best_bandwidth(all, node) < slow)
            task_warn(task,
                      "%s reaches at most %.0f%% of the best bandwidth between two nodes; check "
                      "its cable and port",
                      host_at(all, node), 100 * best_bandwidth(all, node) / best);
    const NodePair *slowest = NULL;
    FOR_EACH (pair, all->pairs)
        if (reals_median(pair->bandwidths) < (slowest ? reals_median(slowest->bandwidths) : slow) &&
            fmin(best_bandwidth(all, pair->first), best_bandwidth(all, pair->second)) >= slow)
            slowest = pair;
    if (slowest)
        task_warn(task,
                  "%s and %s reach only %.0f%% of the best bandwidth between two nodes; check the "
                  "switches between them",
                  host_at(all, slowest->first), host_at(all, slowest->second),
                  100 * reals_median(slowest->bandwidths) / best);
}

void pairs_report(const NodePairs *all, Task *task, json_t *extra) {
    if (task->settings->nodes < 2)
        return;
    json_object_set(extra, PAIR_HOSTS_FIELD, all->hosts);
    json_object_set_new(extra, PAIR_LATENCY_FIELD, grid_of(all, true));
    json_object_set_new(extra, PAIR_BANDWIDTH_FIELD, grid_of(all, false));
    warn_of_slow_links(all, task);
}
