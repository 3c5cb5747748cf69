#include "base/memory.h"
#include "base/number.h"
#include "workloads/network/pairs.h"
#include "workloads/workload.h"

#include <stdlib.h>

enum { MOST_BYTES = 1 << 28, MOST_SIZES = 30 };

typedef struct {
    Pattern pattern;
    int64_t smallest, largest;
} NetworkSettings;

static const Key keys[] = {
    {KEY(NetworkSettings, pattern), .type = KEY_CHOICE, .words = PATTERN_WORDS,
     .fallback = "pingpong", .help = "between two ranks at a time, or among all"},
    {KEY(NetworkSettings, smallest), .type = KEY_COUNT, .least = 1, .most = MOST_BYTES,
     .fallback = "1", .help = "bytes in the first message, which gives the latency"},
    {KEY(NetworkSettings, largest), .type = KEY_COUNT, .least = 1, .most = MOST_BYTES,
     .fallback = "2^22",
     .help = "bytes in the last, which gives the bandwidth; sizes double up to it"},
    {0},
};

typedef struct {
    size_t bytes[MOST_SIZES];
    int count;
} Sizes;

static Sizes sizes_of(const NetworkSettings *own) {
    Sizes sizes = {.count = 0};
    for (int64_t size = own->smallest; size < own->largest; size *= 2)
        sizes.bytes[sizes.count++] = (size_t)size;
    sizes.bytes[sizes.count++] = (size_t)own->largest;
    return sizes;
}

static bool resolve(Settings *settings, const Planning *planning, Error *error) {
    const NetworkSettings *own = settings->own;
    return own->smallest <= own->largest ||
           fail(error, "%s: smallest is above largest, which is %s; raise that too",
                KEY_PLACE(planning->given, NetworkSettings, smallest),
                label_number((double)own->largest).text);
}

static bool accepts_ranks(const Settings *settings, Error *why_not) {
    return settings->ranks > 1 || fail(why_not, "messages need two ranks or more");
}

static MemoryNeed memory(const Settings *settings, double share, const GpuInfo *gpu) {
    const NetworkSettings *own = settings->own;
    (void)share, (void)gpu;
    /* MPI's reductions take a buffer of their own. */
    return (MemoryNeed){
        .host = (own->pattern == PATTERN_ALLREDUCE ? 3.0 : 2.0) *
                (double)exchange_buffer_bytes(own->pattern, (size_t)own->largest, settings->ranks)};
}

typedef struct {
    const NetworkSettings *own;
    Sizes sizes;
    Messages messages;
    NodePairs pairs;
    Reals seconds[MOST_SIZES]; /* of each size, in each timed repeat */
    int repeats;               /* so far, warm-ups included */
} State;

static void *create(Task *task, Error *error) {
    (void)error;
    State *state = memory_zeroed(1, sizeof *state);
    const NetworkSettings *own = state->own = task->settings->own;
    const size_t bytes = exchange_buffer_bytes(own->pattern, (size_t)own->largest, task->ranks);
    state->sizes = sizes_of(own);
    state->messages.out = memory_zeroed(bytes, 1);
    state->messages.in = memory_zeroed(bytes, 1);
    if (own->pattern == PATTERN_PINGPONG)
        state->pairs = pairs_of_nodes(task);
    return state;
}

static void destroy(void *opaque) {
    State *state = opaque;
    for (int i = 0; i < state->sizes.count; i++)
        free(state->seconds[i].items);
    pairs_free(&state->pairs);
    free(state->messages.out);
    free(state->messages.in);
    free(state);
}

static void forget_warm_ups(State *state) {
    for (int i = 0; i < state->sizes.count; i++)
        state->seconds[i].count = 0;
    FOR_EACH (pair, state->pairs.pairs)
        pair->latencies.count = pair->bandwidths.count = 0;
}

/* One pair at a time, so that none slows another. Only the slowest then gets the whole curve, since
 * the count of pairs grows with the square of the nodes. */
static bool run(void *opaque, Task *task, Error *error) {
    (void)error;
    State *state = opaque;
    NodePairs *pairs = &state->pairs;
    const size_t smallest = (size_t)state->own->smallest, largest = (size_t)state->own->largest;
    const double steps = pairs->pairs.count + state->sizes.count;
    int done = 0;
    if (state->repeats++ == task->settings->warmup)
        forget_warm_ups(state);
    state->messages.sent = 0;
    FOR_EACH (pair, pairs->pairs) {
        const double shortest =
            exchange_time(task, pairs_exchange(pairs, pair, smallest), &state->messages);
        const double longest =
            exchange_time(task, pairs_exchange(pairs, pair, largest), &state->messages);
        LIST_ADD(pair->latencies, shortest);
        LIST_ADD(pair->bandwidths, (double)largest / longest);
        task->progress(task, ++done / steps);
    }
    Exchange exchange = pairs->pairs.count ? pairs_exchange(pairs, pairs_least_bandwidth(pairs), 0)
                                           : (Exchange){.pattern = state->own->pattern};
    for (int i = 0; i < state->sizes.count; i++) {
        exchange.size = state->sizes.bytes[i];
        const double seconds = exchange_time(task, exchange, &state->messages);
        LIST_ADD(state->seconds[i], seconds);
        task->progress(task, ++done / steps);
    }
    return true;
}

/* Of an all-to-all, what one rank sends to all the others. */
static double counted_bytes(const State *state, const Task *task, int size) {
    const int messages = state->own->pattern == PATTERN_ALLTOALL ? task->ranks - 1 : 1;
    return messages * (double)state->sizes.bytes[size];
}

static void add_curves(const State *state, const Task *task, Measures *measures) {
    Measure latency = {.name = "latency", .unit = "s", .against = "bytes", .points = json_array()};
    Measure bandwidth = {
        .name = "bandwidth", .unit = "B/s", .against = "bytes", .points = json_array()};
    for (int i = 0; i < state->sizes.count; i++) {
        const double size = (double)state->sizes.bytes[i];
        const double seconds = reals_median(state->seconds[i]);
        json_array_append_new(latency.points, json_pack("[ff]", size, seconds));
        json_array_append_new(bandwidth.points,
                              json_pack("[ff]", size, counted_bytes(state, task, i) / seconds));
    }
    LIST_ADD(*measures, latency);
    LIST_ADD(*measures, bandwidth);
}

static void add_answer(const State *state, const Task *task, Verdict *verdict) {
    const NodePairs *pairs = &state->pairs;
    const bool by_pairs = pairs->pairs.count > 0;
    const int last = state->sizes.count - 1;
    Reals of_all = {0};
    FOR_EACH (seconds, state->seconds[last])
        LIST_ADD(of_all, counted_bytes(state, task, last) / *seconds);
    verdict_add_metric(verdict, (Measure){.name = "latency", .unit = "s", .better = BETTER_LOWER},
                       by_pairs ? pairs_most_latency(pairs)->latencies : state->seconds[0]);
    verdict_add_metric(verdict,
                       (Measure){.name = "bandwidth", .unit = "B/s", .better = BETTER_HIGHER},
                       by_pairs ? pairs_least_bandwidth(pairs)->bandwidths : of_all);
    free(of_all.items);
}

static bool check(void *opaque, Task *task, Verdict *verdict, Error *error) {
    (void)error;
    const State *state = opaque;
    verdict->work = state->messages.sent;
    verdict->why_not = state->messages.fault;
    verdict->passed = !*verdict->why_not.text;
    if (task->rank != 0)
        return true;
    add_answer(state, task, verdict);
    add_curves(state, task, &verdict->measures);
    if (state->pairs.pairs.count > 0)
        pairs_report(&state->pairs, task, verdict->extra);
    return true;
}

static const Grid grids[] = {
    {PAIR_BANDWIDTH_FIELD, PAIR_HOSTS_FIELD, "MB/s", 1e-6},
    {PAIR_LATENCY_FIELD, PAIR_HOSTS_FIELD, "us", 1e6},
    {0},
};

static const AnswerUnit answer_units[] = {{"latency", "s"}, {"bandwidth", "B/s"}, {0}};

const Workload network_workload = {
    .name = "network",
    .summary = "MPI's latency and bandwidth, by the size of the message",
    .keys = keys,
    .settings_size = sizeof(NetworkSettings),
    .size_key = NAME_OF(NetworkSettings, largest),
    .rate_unit = "B/s",
    .answer_units = answer_units,
    .grids = grids,
    .cpu_only = true,
    .is_indivisible = true,
    .has_no_speedup = true,
    .spans_nodes = true,
    .resolve = resolve,
    .accepts_ranks = accepts_ranks,
    .memory = memory,
    .create = create,
    .run = run,
    .check = check,
    .destroy = destroy,
};
