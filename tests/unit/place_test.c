/* Placement's invariants, on seeded random machines. */
#include "unit.h"

#include "place/place.h"

enum { MOST_NODES = 4, MOST_CORES = 32, MOST_NUMA = 4, MOST_GPUS = 4 };

static hwloc_bitmap_t cpu_range(int first, int count) {
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_set_range(cpus, (unsigned)first, first + count - 1);
    return cpus;
}

/* Core i has CPUs 2i and perhaps 2i + 1; some cores are offline. */
static Node random_node(uint64_t *seed) {
    int numa_count = (int)random_between(seed, 1, MOST_NUMA), each = MOST_CORES / MOST_NUMA;
    Node node = node_create("node");
    for (int core = 0; core < numa_count * each; core++) {
        if (core > 0 && !random_between(seed, 0, 3))
            continue;
        hwloc_bitmap_t cpus = cpu_range(2 * core, (int)random_between(seed, 1, 2));
        LIST_ADD(
            node.topology,
            (Core){.cpus = cpus, .numa = core / each, .speed = (int)random_between(seed, 0, 2)});
    }
    node.cores = node.topology.count;
    for (int gpu = (int)random_between(seed, 1, MOST_GPUS); gpu > 0; gpu--)
        node_add_described_gpu(&node)->near_cpus =
            cpu_range(2 * each * (int)random_between(seed, 0, numa_count - 1), 2 * each);
    return node;
}

typedef struct {
    int load[MOST_CORES], ranks_on_gpu[MOST_GPUS];
    int ranks, unsplit;
} Tally;

static Tally tally_node(const Node *node, int index, const Placement *placement) {
    Tally tally = {.ranks = 0};
    for (const Assignment *at = placement->assignments;
         at < placement->assignments + placement->ranks; at++) {
        if (at->node != index)
            continue;
        int cores = 0, cpus = 0, numa_mask = 0;
        for (int core = 0; core < node->cores; core++) {
            if (!hwloc_bitmap_intersects(at->cpus, node->topology.items[core].cpus))
                continue;
            cores++, tally.load[core]++;
            cpus += hwloc_bitmap_weight(node->topology.items[core].cpus);
            numa_mask |= 1 << node->topology.items[core].numa;
        }
        assert_int_equal(cores,
                         placement->threads < node->cores ? placement->threads : node->cores);
        assert_int_equal(cpus, hwloc_bitmap_weight(at->cpus)); /* whole cores, and no others */
        tally.ranks++;
        tally.unsplit += __builtin_popcount((unsigned)numa_mask) == 1;
        if (at->gpu >= 0)
            tally.ranks_on_gpu[at->gpu]++;
    }
    return tally;
}

static void check_no_better_cores(const Node *node, const Tally *tally, const Assignment *at,
                                  int threads) {
    int free_near = 0;
    for (int core = 0; at->gpu >= 0 && core < node->cores; core++)
        free_near +=
            tally->load[core] == 0 && hwloc_bitmap_isincluded(node->topology.items[core].cpus,
                                                              node->gpus.items[at->gpu].near_cpus);
    if (free_near >= threads)
        assert_true(hwloc_bitmap_isincluded(at->cpus, node->gpus.items[at->gpu].near_cpus));
    for (int used = 0; used < node->cores; used++)
        for (int spare = 0; spare < node->cores; spare++)
            if (tally->load[used] && !tally->load[spare] &&
                (node->topology.items[used].numa == node->topology.items[spare].numa ||
                 (threads == 1 && at->gpu < 0)))
                assert_true(node->topology.items[used].speed >= node->topology.items[spare].speed);
}

static void check_node(const Node *node, int index, PlaceRequest request,
                       const Placement *placement) {
    Tally tally = tally_node(node, index, placement);
    assert_true(tally.ranks > 0);
    for (int gpu = 0; request.on_gpus && gpu < node->gpus.count; gpu++)
        assert_in_range(tally.ranks_on_gpu[gpu] - tally.ranks / node->gpus.count, 0, 1);
    if (tally.ranks * placement->threads > node->cores) {
        assert_true(request.oversubscribe);
        return;
    }
    int in_numa[MOST_NUMA] = {0}, fit_whole = 0;
    for (int core = 0; core < node->cores; core++) {
        assert_in_range(tally.load[core], 0, 1);
        fit_whole += ++in_numa[node->topology.items[core].numa] % placement->threads == 0;
    }
    assert_int_equal(tally.unsplit, fit_whole < tally.ranks ? fit_whole : tally.ranks);
    for (const Assignment *at = placement->assignments;
         at < placement->assignments + placement->ranks; at++)
        if (at->node == index)
            check_no_better_cores(node, &tally, at, placement->threads);
}

TEST(random_requests_keep_the_invariants) {
    uint64_t seed = 3;
    int placed = 0;
    for (int trial = 0; trial < 3000; trial++) {
        Node nodes[MOST_NODES];
        int count = (int)random_between(&seed, 1, MOST_NODES), room = 0;
        PlaceRequest request = {.on_gpus = random_between(&seed, 0, 1)};
        request.ranks = (int)random_between(&seed, 0, 24);
        request.threads = (int)random_between(&seed, 1, 5);
        request.oversubscribe = random_between(&seed, 0, 4) == 0;
        for (int i = 0; i < count; i++) {
            nodes[i] = random_node(&seed);
            room += nodes[i].cores / request.threads;
        }
        bool all_hold_one = true;
        for (int i = 0; i < count; i++)
            all_hold_one = all_hold_one && nodes[i].cores >= request.threads;
        Placement placement;
        Error error;
        bool ok = place(nodes, count, request, &placement, &error);
        if (request.ranks && all_hold_one)
            assert_int_equal(ok, request.oversubscribe || request.ranks <= room);
        assert_true(!ok || !request.ranks || placement.ranks == request.ranks);
        for (int i = 0; ok && i < placement.nodes; i++)
            check_node(&nodes[i], i, request, &placement);
        placed += ok;
        placement_free(&placement);
        for (int i = 0; i < count; i++)
            node_free(&nodes[i]);
    }
    assert_true(placed > 1000);
}

/* Whether a rank got a core or GPU that another job holds. */
static bool takes_held(const Node *nodes, const Placement *placement) {
    bool takes = false;
    for (int rank = 0; rank < placement->ranks; rank++) {
        const Assignment *at = &placement->assignments[rank];
        takes = takes || (at->gpu != NONE && nodes[at->node].gpus.items[at->gpu].holders);
        FOR_EACH (core, nodes[at->node].topology)
            takes = takes || (core->holders && hwloc_bitmap_intersects(core->cpus, at->cpus));
    }
    return takes;
}

TEST(what_other_jobs_hold_is_left_alone_while_enough_is_free) {
    int tried = 0;
    for (uint64_t seed = 1, round = 0; round < 2000; round++) {
        PlaceRequest request = {.on_gpus = round % 2, .threads = (int)random_between(&seed, 1, 2)};
        Node nodes[MOST_NODES];
        int room = 0;
        bool each_has_room = true;
        for (Node *node = nodes; node < nodes + MOST_NODES; node++) {
            *node = random_node(&seed);
            FOR_EACH (core, node->topology)
                core->holders = !random_between(&seed, 0, 2);
            FOR_EACH (gpu, node->gpus)
                gpu->holders = gpu > node->gpus.items && random_between(&seed, 0, 1);
            int on_cores = node_free_cores(node) / request.threads, on_gpus = node_free_gpus(node);
            each_has_room = each_has_room && on_cores >= on_gpus;
            room += request.on_gpus ? on_gpus : on_cores;
        }
        Placement placement = {0};
        Error error;
        if (each_has_room) {
            request.ranks = (int)random_between(&seed, 1, room);
            assert_true(place(nodes, MOST_NODES, request, &placement, &error));
            assert_int_equal(placement.ranks, request.ranks);
            assert_false(takes_held(nodes, &placement));
            tried++;
        }
        placement_free(&placement);
        for (int i = 0; i < MOST_NODES; i++)
            node_free(&nodes[i]);
    }
    assert_true(tried > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_requests_keep_the_invariants),
        cmocka_unit_test(what_other_jobs_hold_is_left_alone_while_enough_is_free)};
    return cmocka_run_group_tests_name("place", tests, NULL, NULL);
}
