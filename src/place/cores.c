/* Which cores and GPU each rank of one node gets. */
#include "place/place.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>

typedef struct {
    const Core *core;
    int load; /* threads placed on it */
} Slot;

typedef struct {
    Slot *slots; /* kept best first: least loaded, least held by others, fastest, then lowest */
    int count;
    int threads;
    int most_load; /* 1, unless there are more threads than cores */
    int numa_count;
} Pool;

/* A NUMA node's best `threads` cores. */
typedef struct {
    int taken, load, holders, free;
    long long speed;
} Offer;

static int best_first(const void *left, const void *right) {
    const Slot *a = left, *b = right;
    if (a->load != b->load)
        return a->load - b->load;
    if (a->core->holders != b->core->holders)
        return a->core->holders - b->core->holders;
    if (a->core->speed != b->core->speed)
        return b->core->speed - a->core->speed;
    return (int)(a->core - b->core);
}

static bool is_open(const Pool *pool, const Slot *slot, hwloc_const_bitmap_t near) {
    return slot->load < pool->most_load &&
           (!near || hwloc_bitmap_intersects(slot->core->cpus, near));
}

/* Among equals, the emptier NUMA node: its memory has more bandwidth to spare. */
static bool is_better(Offer a, Offer b) {
    return a.load != b.load         ? a.load < b.load
           : a.holders != b.holders ? a.holders < b.holders
           : a.speed != b.speed     ? a.speed > b.speed
                                    : a.free > b.free;
}

/* The NUMA node that can hold a whole rank on cores in `near` (NULL for any), or -1. */
static int choose_numa(const Pool *pool, hwloc_const_bitmap_t near) {
    AUTO_FREE Offer *offers = memory_zeroed((size_t)pool->numa_count, sizeof *offers);
    for (const Slot *slot = pool->slots; slot < pool->slots + pool->count; slot++) {
        Offer *offer = &offers[slot->core->numa];
        if (!is_open(pool, slot, near))
            continue;
        offer->free++;
        if (offer->taken < pool->threads) {
            offer->taken++;
            offer->load += slot->load;
            offer->holders += slot->core->holders;
            offer->speed += slot->core->speed;
        }
    }
    int best = -1;
    for (int numa = 0; numa < pool->numa_count; numa++)
        if (offers[numa].taken == pool->threads &&
            (best < 0 || is_better(offers[numa], offers[best])))
            best = numa;
    return best;
}

/* With `numa` -1, the best cores wherever they are. */
static hwloc_bitmap_t take(Pool *pool, int numa, hwloc_const_bitmap_t near) {
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    int taken = 0;
    for (Slot *slot = pool->slots; slot < pool->slots + pool->count && taken < pool->threads;
         slot++) {
        if (numa >= 0 && (slot->core->numa != numa || !is_open(pool, slot, near)))
            continue;
        hwloc_bitmap_or(cpus, cpus, slot->core->cpus);
        slot->load++;
        taken++;
    }
    qsort(pool->slots, (size_t)pool->count, sizeof(Slot), best_first);
    return cpus;
}

/* Gives the rank one of the least used GPUs, and cores too if one of those has any free nearby. */
static void assign_gpu(Pool *pool, const Node *node, int *ranks_on_gpu, int round,
                       Assignment *rank) {
    int fewest_holders = INT_MAX;
    for (int gpu = 0; gpu < node->gpus.count; gpu++)
        if (ranks_on_gpu[gpu] <= round && node->gpus.items[gpu].holders < fewest_holders)
            fewest_holders = node->gpus.items[gpu].holders;
    for (int gpu = 0; gpu < node->gpus.count && !rank->cpus; gpu++) {
        if (ranks_on_gpu[gpu] > round || node->gpus.items[gpu].holders > fewest_holders)
            continue;
        int numa = choose_numa(pool, node->gpus.items[gpu].near_cpus);
        if (numa >= 0)
            rank->cpus = take(pool, numa, node->gpus.items[gpu].near_cpus);
        if (numa >= 0 || rank->gpu < 0)
            rank->gpu = gpu;
    }
    ranks_on_gpu[rank->gpu]++;
}

void place_on_node(const Node *node, int gpu_ranks, int threads, Assignment *assignments,
                   int ranks) {
    AUTO_FREE Slot *slots = memory_zeroed((size_t)node->cores, sizeof *slots);
    AUTO_FREE int *ranks_on_gpu = memory_zeroed((size_t)node->gpus.count, sizeof *ranks_on_gpu);
    int usable = node_slots(node);
    /* Where the cores that no other job holds are enough, only those are considered. */
    if ((long long)ranks * threads <= node_free_cores(node))
        usable = node_free_cores(node);
    Pool pool = {.slots = slots, .count = usable, .threads = threads < usable ? threads : usable};
    pool.most_load = (int)(((long long)ranks * pool.threads + pool.count - 1) / pool.count);
    for (int i = 0; i < node->cores; i++) {
        slots[i].core = &node->topology.items[i];
        if (pool.numa_count <= node->topology.items[i].numa)
            pool.numa_count = node->topology.items[i].numa + 1;
    }
    qsort(slots, (size_t)node->cores, sizeof *slots, best_first);

    /* Ranks with no cores near their GPU choose last, so that they take nobody else's. */
    for (int i = 0; i < ranks; i++) {
        assignments[i] = (Assignment){.gpu = NONE};
        if (i < gpu_ranks)
            assign_gpu(&pool, node, ranks_on_gpu, i / node->gpus.count, &assignments[i]);
    }
    for (int i = 0; i < ranks; i++)
        if (!assignments[i].cpus)
            assignments[i].cpus = take(&pool, choose_numa(&pool, NULL), NULL);
}
