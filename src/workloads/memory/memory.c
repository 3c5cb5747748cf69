#include "base/memory.h"
#include "base/clock.h"
#include "workloads/memory/backend.h"
#include "workloads/memory/size.h"
#include "workloads/mpi/team.h"
#include "workloads/mpi/team_ranks.h"
#include "workloads/workload.h"

#include <inttypes.h>
#include <stdlib.h>

/* In one repeat. As in STREAM, the fastest counts. */
enum { PASSES = 10 };

#define BY_NODE_FIELD "by_node"

static const struct {
    const char *name;
    int arrays; /* that it reads or writes */
} kernels[STREAM_KERNELS] = {[STREAM_COPY] = {"copy", 2}, [STREAM_TRIAD] = {"triad", 3}};

typedef struct {
    int64_t bytes;
} MemorySettings;

static const Key keys[] = {
    {KEY(MemorySettings, bytes), .type = KEY_COUNT, .least = 1e5, .most = 1e15, .words = "auto",
     .fallback = "auto",
     .help = "of each rank's three arrays together; auto is well past the caches"},
    {0},
};

static int64_t bytes_setting(const Settings *settings) {
    return ((const MemorySettings *)settings->own)->bytes;
}

static MemoryNeed memory(const Settings *settings, double share, const GpuInfo *gpu) {
    (void)share;
    const double bytes = stream_planned_bytes(bytes_setting(settings), settings, gpu);
    return gpu ? (MemoryNeed){.host = 3.0 * STREAM_STAGED * sizeof(uint32_t),
                              .device = bytes,
                              .largest_buffer = bytes / 3}
               : (MemoryNeed){.host = bytes};
}

typedef struct {
    const StreamBackend *backend;
    void *device;
    int64_t length;              /* of each array */
    MPI_Comm node;               /* the ranks that share this one's memory */
    int first_on_node;           /* their lowest */
    double node_array_bytes;     /* of one array, over all of them */
    Reals rates[STREAM_KERNELS]; /* the node's, in every repeat and warm-up */
} State;

static void destroy(void *opaque) {
    State *state = opaque;
    if (state->device)
        state->backend->destroy(state->device);
    for (int kernel = 0; kernel < STREAM_KERNELS; kernel++)
        free(state->rates[kernel].items);
    MPI_Comm_free(&state->node);
    free(state);
}

static void *create(Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    int neighbours;
    state->first_on_node = team_first_with(task, task->host);
    MPI_Comm_split(team_ranks(), state->first_on_node, task->rank, &state->node);
    MPI_Comm_size(state->node, &neighbours);
    const double bytes = stream_bytes(bytes_setting(task->settings), task, neighbours);
    state->length = (int64_t)(bytes / 3 / sizeof(uint32_t) / STREAM_UNIT) * STREAM_UNIT;
    const double array_bytes = (double)state->length * sizeof(uint32_t);
    /* Also keeps a rank from taking memory while another is looking how much is free. */
    MPI_Allreduce(&array_bytes, &state->node_array_bytes, 1, MPI_DOUBLE, MPI_SUM, state->node);
    state->backend = task->gpu ? &stream_gpu : &stream_cpu;
    if ((state->device = state->backend->create(task, state->length, error)))
        return state;
    destroy(state);
    return NULL;
}

/* From the first start on the node to the last end, by the clock that its ranks share. Adding up
 * their own rates would count the memory twice wherever they take turns. */
static bool time_kernel(State *state, Task *task, StreamKernel kernel, double *seconds,
                        Error *error) {
    const double start = clock_now();
    if (!state->backend->run(state->device, kernel, error))
        return false;
    const double end = clock_now();
    double span[] = {-start, end};
    MPI_Allreduce(MPI_IN_PLACE, span, 2, MPI_DOUBLE, MPI_MAX, state->node);
    task->seconds.mpi += clock_now() - end;
    *seconds = span[0] + span[1];
    return true;
}

static bool run(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    double least[STREAM_KERNELS] = {INFINITY, INFINITY};
    for (int pass = 0; pass < PASSES; pass++) {
        for (StreamKernel kernel = 0; kernel < STREAM_KERNELS; kernel++) {
            double seconds;
            if (!time_kernel(state, task, kernel, &seconds, error))
                return false;
            least[kernel] = fmin(least[kernel], seconds);
        }
        task->progress(task, (pass + 1.0) / PASSES);
    }
    for (int kernel = 0; kernel < STREAM_KERNELS; kernel++)
        LIST_ADD(state->rates[kernel],
                 kernels[kernel].arrays * state->node_array_bytes / least[kernel]);
    return true;
}

static Reals timed_rates(const State *state, const Task *task, int kernel) {
    const int repeat = task->settings->repeat;
    return (Reals){.items = state->rates[kernel].items + state->rates[kernel].count - repeat,
                   .count = repeat};
}

static json_t *list_nodes(const State *state, Task *task) {
    json_auto_t *own = json_pack("{ss}", "host", task->host);
    for (int kernel = 0; kernel < STREAM_KERNELS; kernel++)
        json_set_real(own, kernels[kernel].name, reals_median(timed_rates(state, task, kernel)));
    json_auto_t *all =
        team_gather_json(task, task->rank == state->first_on_node ? own : json_null());
    json_t *nodes = json_array();
    for (size_t rank = 0; rank < json_array_size(all); rank++)
        if (json_is_object(json_array_get(all, rank)))
            json_array_append(nodes, json_array_get(all, rank));
    return nodes;
}

/* The sum of the nodes' rates, in each repeat. */
static void add_rates(const State *state, Task *task, int kernel, Verdict *verdict) {
    const Reals own = timed_rates(state, task, kernel);
    AUTO_FREE double *sums = memory_zeroed((size_t)own.count, sizeof *sums);
    for (int i = 0; i < own.count && task->rank == state->first_on_node; i++)
        sums[i] = own.items[i];
    team_sum(task, sums, own.count);
    verdict_add_metric(
        verdict, (Measure){.name = kernels[kernel].name, .unit = "B/s", .better = BETTER_HIGHER},
        (Reals){.items = sums, .count = own.count});
}

static bool check(void *opaque, Task *task, Verdict *verdict, Error *error) {
    const State *state = opaque;
    const int64_t passes = PASSES * ((int64_t)task->settings->warmup + task->settings->repeat);
    int64_t wrong;
    if (!state->backend->count_wrong(state->device, passes, &wrong, error))
        return false;
    verdict->passed =
        wrong == 0 || fail(&verdict->why_not, "%" PRId64 " of its %" PRId64 " elements are wrong",
                           wrong, state->length);
    for (int kernel = 0; kernel < STREAM_KERNELS; kernel++) {
        verdict->work += PASSES * kernels[kernel].arrays * (double)state->length * sizeof(uint32_t);
        add_rates(state, task, kernel, verdict);
    }
    team_sum(task, &verdict->work, 1);
    json_object_set_new(verdict->extra, BY_NODE_FIELD, list_nodes(state, task));
    return true;
}

static const AnswerUnit answer_units[] = {{"copy", "B/s"}, {"triad", "B/s"}, {0}};

const Workload memory_workload = {
    .name = "memory",
    .summary = "STREAM's copy and triad: the bandwidth of memory",
    .keys = keys,
    .settings_size = sizeof(MemorySettings),
    .size_key = NAME_OF(MemorySettings, bytes),
    .rate_unit = "B/s",
    .answer_units = answer_units,
    .is_indivisible = true,
    .has_no_speedup = true,
    .memory = memory,
    .create = create,
    .run = run,
    .check = check,
    .destroy = destroy,
};
