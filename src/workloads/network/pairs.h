/* Ping-pong between every two nodes. */
#pragma once

#include "workloads/network/exchange.h"

#define PAIR_HOSTS_FIELD "pair_hosts"
#define PAIR_LATENCY_FIELD "pair_latency"
#define PAIR_BANDWIDTH_FIELD "pair_bandwidth"

typedef struct {
    int first, second;           /* places in NodePairs.ranks */
    Reals latencies, bandwidths; /* of each timed repeat */
} NodePair;

typedef struct {
    LIST(int) ranks; /* each node's first; on one node, its first two */
    json_t *hosts;   /* theirs */
    LIST(NodePair) pairs;
} NodePairs;

/* All ranks call it. */
NodePairs pairs_of_nodes(Task *task);
void pairs_free(NodePairs *all);

Exchange pairs_exchange(const NodePairs *all, const NodePair *pair, size_t size);

/* By the medians so far. */
const NodePair *pairs_least_bandwidth(const NodePairs *all);
const NodePair *pairs_most_latency(const NodePairs *all);

/* Adds the grids to `extra`, and warns of links that are much slower than the best. */
void pairs_report(const NodePairs *all, Task *task, json_t *extra);
