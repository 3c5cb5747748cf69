#include "report/slow_nodes.h"

#include "base/memory.h"
#include "base/text.h"
#include "bench/parts.h"
#include "result/samples.h"

#define SLOW_PART 0.8

/* What one node did in one run. */
typedef struct {
    const Node *node;
    const char *gpu;
    int ranks;
    double speed;
} NodeSpeed;

/* Where the workload has measured each node itself; otherwise NAN. */
static double own_figure(const Node *node, const Run *run) {
    const char *figure = bench_part_of(run)->figure;
    size_t i;
    json_t *entry;
    json_array_foreach (run_workload_field(run, "by_node"), i, entry)
        if (figure && json_says(entry, "host", node->host))
            return json_get_real(entry, figure);
    return NAN;
}

static NodeSpeed speed_of(const Node *node, const Run *run) {
    NodeSpeed own = {.node = node, .gpu = ""};
    double share = 0, seconds = 0; /* of all its ranks; of the slowest, without waiting in MPI */
    FOR_EACH (seat, run->ranks) {
        if (!text_equal(seat->host, node->host))
            continue;
        const NodeGpu *gpu = seat->gpu != NONE ? node_gpu(node, seat->api, seat->gpu) : NULL;
        own.gpu = gpu ? gpu->info.name : own.gpu;
        own.ranks++;
        share += seat->share;
        seconds = fmax(seconds, seat->seconds.compute + seat->seconds.transfer);
    }
    own.speed = bench_part_of(run)->figure ? own_figure(node, run) : share / seconds;
    return own;
}

static bool same_text(const char *a, const char *b) {
    return a == b || text_equal(a, b);
}

/* Whatever their power modes, since a wrong one is what the user is looking for. */
static bool are_alike(const NodeSpeed *a, const NodeSpeed *b) {
    return a->speed > 0 && b->speed > 0 && isfinite(a->speed + b->speed) &&
           same_text(a->node->board.model, b->node->board.model) &&
           same_text(a->node->cpu, b->node->cpu) && same_text(a->gpu, b->gpu) &&
           (a->ranks == b->ranks || a->node->board.model); /* whose mode may switch cores off */
}

/* The run in which a node was furthest behind another of its kind. */
typedef struct {
    double part; /* of the speed of `best`; INFINITY until it has been compared */
    const Node *best;
    const Run *run;
} Shortfall;

static void compare_nodes(Nodes nodes, const Run *run, Shortfall *shortfalls) {
    const double noise = samples_noise(run);
    AUTO_FREE NodeSpeed *speeds = memory_zeroed((size_t)nodes.count, sizeof *speeds);
    for (int i = 0; i < nodes.count; i++)
        speeds[i] = speed_of(&nodes.items[i], run);
    for (int i = 0; i < nodes.count; i++) {
        for (const NodeSpeed *other = speeds; other < speeds + nodes.count; other++) {
            if (other == &speeds[i] || !are_alike(&speeds[i], other))
                continue;
            const double part = speeds[i].speed / other->speed;
            if (part < shortfalls[i].part && (part >= SLOW_PART || 1 - part > noise))
                shortfalls[i] = (Shortfall){part, other->node, run};
        }
    }
}

void slow_nodes_describe(json_t *lines, const Result *result) {
    const Nodes nodes = result->nodes;
    AUTO_FREE Shortfall *shortfalls = memory_zeroed((size_t)nodes.count + 1, sizeof *shortfalls);
    for (int i = 0; i < nodes.count; i++)
        shortfalls[i].part = INFINITY;
    FOR_EACH (run, result->runs) {
        const BenchPart *part = bench_part_of(run);
        if (part && part->rates_nodes && samples_are_usable(run))
            compare_nodes(nodes, run, shortfalls);
    }
    bool any_compared = false, any_slow = false;
    for (int i = 0; i < nodes.count; i++) {
        const Shortfall *shortfall = &shortfalls[i];
        any_compared = any_compared || shortfall->run;
        if (!shortfall->run || shortfall->part >= SLOW_PART)
            continue;
        any_slow = true;
        AUTO_FREE char *line = text_format(
            "slow node: %s has %.0f%% of the speed of %s, in %s on the %s", nodes.items[i].host,
            100 * shortfall->part, shortfall->best->host, bench_part_of(shortfall->run)->title,
            shortfall->run->settings.device == DEVICE_GPU ? "GPU" : "CPU");
        json_append_text(lines, line);
    }
    if (any_compared && !any_slow)
        json_array_append_new(
            lines, json_sprintf("slow nodes: none is under %.0f%% of its like", 100 * SLOW_PART));
}
