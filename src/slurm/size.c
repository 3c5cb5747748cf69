/* Sizes a request by planning the job on nodes like Slurm's. */
#include "slurm/request.h"

#include "base/memory.h"
#include "base/text.h"
#include "node/board.h"
#include "node/probe.h"
#include "node/topology.h"
#include "plan/plan.h"
#include "plan/reserve.h"

#include <stdlib.h>
#include <sys/param.h>

typedef struct {
    int placed;       /* runs */
    int nodes, cores; /* the most that any run takes: in all, and on one node */
    int fewest_nodes; /* that any run takes */
    const char *why_so_many;
    bool is_concurrent;
} Need;

/* The usable nodes, or some of them. */
typedef struct {
    SlurmNode **items;
    int count;
} Candidates;

static bool insists_on_gpus(const Job *job) {
    return plan_has_device(job, DEVICE_GPU) || plan_has_device(job, DEVICE_HYBRID);
}

static bool may_use_gpus(const Job *job) {
    const GpuSearch search = plan_gpu_search(job);
    return insists_on_gpus(job) || search == SEARCH_ALL ||
           (search >= SEARCH_CUDA && gpu_driver(GPU_CUDA)->version()) ||
           (search == SEARCH_FIRST && gpu_driver(GPU_OPENCL)->version());
}

/* Where Slurm manages GPUs, a job that asks for none may be kept from them. */
static void settle_gres(SlurmRequest *request, const Job *job) {
    const char *gres = request->settings.gres;
    bool required =
        gres ? gres_count(gres, "gpu") || gres_count(gres, "shard") : insists_on_gpus(job);
    int fewest = 0, lacking = 0;
    FOR_EACH (node, request->partition.nodes) {
        lacking += node->usable && node->gpus == 0;
        if (node->usable && node->gpus > 0 && (!fewest || node->gpus < fewest))
            fewest = node->gpus;
    }
    FOR_EACH (node, request->partition.nodes)
        if (fewest && required && node->gpus == 0)
            request_exclude(request, node, NULL);
    if (text_equal(gres, "none"))
        text_set(&request->settings.gres, NULL);
    else if (!gres && fewest && (required || (!lacking && may_use_gpus(job))) &&
             !request_has_option(request, "--gpus") && !request_has_option(request, "--gres="))
        request->settings.gres = text_format("gpu:%d", fewest);
}

/* Equal ones stay in Slurm's order. */
static int smallest_first(const void *left, const void *right) {
    const SlurmNode *a = *(SlurmNode *const *)left, *b = *(SlurmNode *const *)right;
    return a->cores != b->cores ? a->cores - b->cores : (int)(a - b);
}

/* How many of `count` nodes one job may have. */
static int allowed(const SlurmRequest *request, int count) {
    int most = request->partition.most_nodes;
    return most > 0 && most < count ? most : count;
}

/* Memory is left unknown: what is free now says little about when the job starts. */
static Nodes assume_nodes(const SlurmRequest *request, Candidates candidates, bool with_gpus) {
    Nodes nodes = {0};
    int gpus = with_gpus ? MAX(gres_count(request->settings.gres, "gpu"), 1) : 0;
    for (int i = 0; i < allowed(request, candidates.count); i++) {
        const SlurmNode *listed = candidates.items[i];
        bool as_previous = i > 0 && listed->cores == candidates.items[i - 1]->cores;
        Node node = as_previous ? node_copy(&nodes.items[i - 1]) : node_create(NULL);
        text_set(&node.host, listed->host);
        if (!as_previous) {
            Error unused;
            AUTO_FREE char *shape = text_format("core:%d pu:1", listed->cores);
            if (request->guessed)
                topology_of_this_machine(&node, &unused);
            else
                topology_from_description(shape, &node, &unused);
            probe_assume_gpus(&node, gpus);
        }
        LIST_ADD(nodes, node);
    }
    return nodes;
}

static void add_run(Need *need, const Run *run) {
    json_auto_t *cores_on = json_object();
    FOR_EACH (seat, run->ranks) {
        hwloc_bitmap_t cpus = cpus_from_text(seat->cpus);
        int own =
            run->settings.bind == BIND_NONE ? run->settings.threads : hwloc_bitmap_weight(cpus);
        hwloc_bitmap_free(cpus);
        int cores = (int)json_get_count(cores_on, seat->host) + own;
        json_set_count(cores_on, seat->host, cores);
        need->cores = MAX(need->cores, cores);
    }
    need->nodes = MAX(need->nodes, (int)json_object_size(cores_on));
    if (run->status != STATUS_SKIPPED &&
        (!need->placed || run->settings.nodes < need->fewest_nodes))
        need->fewest_nodes = run->settings.nodes;
    need->placed += run->status != STATUS_SKIPPED;
}

static double part_taken(int own, int all) {
    return own == 0 ? 0 : own >= all ? 1 : 1.0 / floor((double)all / own);
}

/* Room for all the runs at once, as far as there are nodes. The smallest node is the measure. */
static void add_room_side_by_side(Need *need, Runs runs, Nodes nodes) {
    const Node *smallest = nodes.items;
    FOR_EACH (node, nodes)
        smallest = node->cores < smallest->cores ? node : smallest;
    double whole_nodes = 0, cores = 0;
    FOR_EACH (run, runs) {
        Need own = {0};
        add_run(&own, run);
        int gpus = own.nodes ? (run_gpu_count(run) + own.nodes - 1) / own.nodes : 0;
        whole_nodes += own.nodes * fmax(part_taken(own.cores, smallest->cores),
                                        part_taken(gpus, smallest->gpus.count));
        cores += own.cores;
    }
    int wanted = (int)fmin(ceil(whole_nodes - 1e-6), nodes.count);
    if (wanted > need->nodes)
        need->why_so_many = "its runs go side by side; --hosts with fewer nodes asks for fewer";
    need->nodes = MAX(need->nodes, wanted);
    need->cores = MAX(need->cores, (int)fmin(cores, smallest->cores));
    need->is_concurrent = true;
}

/* Takes over `nodes`. */
static Need need_of_plan(const Job *job, Nodes nodes, Error *error) {
    Runs runs = {0};
    Need need = {0};
    plan_runs(&runs, job, nodes.items, nodes.count, error);
    FOR_EACH (run, runs)
        add_run(&need, run);
    if (need.fewest_nodes < need.nodes)
        need.why_so_many = "the largest run needs them, and a job keeps all its nodes to its end";
    if (runs_are_concurrent(runs))
        add_room_side_by_side(&need, runs, nodes);
    LIST_FREE(run_schema, runs);
    LIST_FREE(node_schema, nodes);
    return need;
}

/* Which device `auto` will take is known only on the nodes, so there has to be room for either. */
static Need need_on(const SlurmRequest *request, const Job *job, Candidates nodes, Error *error) {
    Need need = need_of_plan(job, assume_nodes(request, nodes, may_use_gpus(job)), error);
    if (!may_use_gpus(job) || insists_on_gpus(job))
        return need;
    Error unused;
    Need other = need_of_plan(job, assume_nodes(request, nodes, false), &unused);
    if (other.placed && need.placed && other.nodes != need.nodes)
        need.why_so_many = need.nodes > other.nodes ? "device is auto, and on GPUs the ranks would "
                                                      "need that many; device=cpu asks for fewer"
                                                    : "device is auto, and on CPUs the ranks would "
                                                      "need that many; device=gpu asks for fewer";
    need.is_concurrent |= other.is_concurrent;
    need.placed = MAX(need.placed, other.placed);
    need.nodes = MAX(need.nodes, other.nodes);
    need.cores = MAX(need.cores, other.cores);
    return need;
}

/* Slurm may pick any of the nodes, so the smallest have to do, or else be kept out. */
static Need choose_nodes(SlurmRequest *request, const Job *job, Candidates *nodes, Error *error) {
    int count = nodes->count;
    Need need = need_on(request, job, *nodes, error);
    if (nodes->items[0]->cores == nodes->items[count - 1]->cores)
        return need;
    AUTO_FREE SlurmNode **largest_first = memory_zeroed((size_t)count, sizeof(SlurmNode *));
    for (int i = 0; i < count; i++)
        largest_first[i] = nodes->items[count - 1 - i];
    Need on_largest = need_on(request, job, (Candidates){largest_first, count}, error);
    if (!need.why_so_many && on_largest.placed && on_largest.nodes < need.nodes)
        need.why_so_many =
            "Slurm may pick its smallest nodes, and on those the ranks need that many";
    if (on_largest.placed <= need.placed)
        return need;
    int least = largest_first[on_largest.nodes - 1]->cores;
    for (; nodes->items[0]->cores < least; nodes->items++, nodes->count--)
        request_exclude(request, nodes->items[0], NULL);
    return on_largest;
}

bool request_size(SlurmRequest *request, const Job *job, Error *error) {
    settle_gres(request, job);
    AUTO_FREE SlurmNode **usable =
        memory_zeroed((size_t)request->partition.nodes.count, sizeof(SlurmNode *));
    Candidates nodes = {usable, 0};
    FOR_EACH (node, request->partition.nodes)
        if (node->usable)
            usable[nodes.count++] = node;
    qsort(usable, (size_t)nodes.count, sizeof(SlurmNode *), smallest_first);
    int most = allowed(request, nodes.count);
    error_set(error, "run 'clusterrun doctor' to see how to bring them back");
    Need need = nodes.count ? choose_nodes(request, job, &nodes, error) : (Need){0};
    if (need.placed == 0)
        return !request->guessed &&
               fail_within(error, "Slurm's partition %s can give this job %d node%s",
                           request->partition.name, most, text_plural(most));
    nodes.count = need.nodes < nodes.count ? need.nodes : nodes.count;
    request->why_so_many = need.why_so_many;
    request->outlives_nodes = need.is_concurrent;
    int cores = nodes.items[0]->cores;
    request->cpus = (cores && cores < need.cores ? cores : need.cores) *
                    MAX(nodes.items[0]->threads_per_core, 1);
    bool gpus_likely = insists_on_gpus(job) || request->settings.gres || board_has_gpu();
    LIST_FREE(node_schema, request->nodes);
    request->nodes = assume_nodes(request, nodes, may_use_gpus(job) && gpus_likely);
    return true;
}
