/* A pure function from nodes and a request to each rank's node, cores and GPU. */
#pragma once

#include "node/node.h"

/* In each count, 0 leaves the choice to placement. At most one of the three rank counts is set. */
typedef struct {
    bool on_gpus;
    bool hybrid; /* with on_gpus: ranks beyond ranks_per_gpu, or one, for each GPU use the CPU */
    int nodes;
    int ranks, ranks_per_node, ranks_per_gpu;
    int threads;
    bool oversubscribe;
} PlaceRequest;

typedef struct {
    int node;
    int gpu; /* NONE for a CPU rank */
    hwloc_bitmap_t cpus;
} Assignment;

/* Ranks are numbered node by node, on the first `nodes` nodes. */
typedef struct {
    int nodes, ranks, threads;
    Assignment *assignments;
} Placement;

/* Only the counts, without checking that they fit: `assignments` stays NULL. */
bool place_count(const Node *nodes, int node_count, PlaceRequest request, Placement *placement,
                 Error *error);

bool place(const Node *nodes, int node_count, PlaceRequest request, Placement *placement,
           Error *error);
void placement_free(Placement *placement);

/* The step for one node, which cannot fail: with too few cores, ranks share them evenly. The
 * first `gpu_ranks` get a GPU. */
void place_on_node(const Node *node, int gpu_ranks, int threads, Assignment *assignments,
                   int ranks);
