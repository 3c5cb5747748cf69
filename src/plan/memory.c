/* Refuses a run that would end in an out-of-memory kill. */
#include "plan/draft.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "result/run.h"

#include <math.h>

#define MIB 1048576.0
#define PROCESS_BYTES (32 * MIB)
/* A CUDA context. On a Nano, 230 MiB is the most that owners report. */
#define CONTEXT_HOST_BYTES (230 * MIB)
#define CONTEXT_DEVICE_BYTES (512 * MIB)

typedef struct {
    const char *host, *what;
    double need, available;
} Shortage;

static void add(json_t *totals, const char *name, double bytes) {
    json_set_real(totals, name, json_get_real(totals, name) + ceil(bytes));
}

/* Adds up each host's need. A machine that was only described has no known memory, so it fits. */
static bool fits(const Workload *workload, const json_t *settings, const Node *nodes,
                 const Placement *placement, const double *shares, json_t *on_host,
                 Shortage *shortage) {
    json_auto_t *on_gpu = json_object();
    json_object_clear(on_host);
    *shortage = (Shortage){0};
    for (const Seat *seat = placement->seats; seat < placement->seats + placement->ranks; seat++) {
        const Node *node = &nodes[seat->node];
        const GpuInfo *gpu = seat->gpu >= 0 ? &node->gpus[seat->gpu].info : NULL;
        MemoryNeed need = workload->memory(settings, shares[seat - placement->seats], gpu);
        add(on_host, node->host,
            PROCESS_BYTES + need.host + (gpu ? CONTEXT_HOST_BYTES : 0) +
                (gpu && gpu->integrated ? need.device : 0));
        double available = json_get_real(node->facts, "memory_available");
        if (json_has(node->facts, "memory_available") &&
            json_get_real(on_host, node->host) > available)
            *shortage =
                (Shortage){node->host, "memory", json_get_real(on_host, node->host), available};
        if (!gpu || gpu->integrated || gpu->memory == 0)
            continue;
        AUTO_FREE char *name = text_format("%d %d", seat->node, seat->gpu);
        add(on_gpu, name, CONTEXT_DEVICE_BYTES + need.device);
        if (json_get_real(on_gpu, name) > (double)gpu->memory)
            *shortage = (Shortage){node->host, "GPU memory", json_get_real(on_gpu, name),
                                   (double)gpu->memory};
    }
    return !shortage->host;
}

/* Two digits, rounded down: free memory will have moved a little by the time it is tried. */
static int64_t with_margin(int64_t size) {
    int64_t scale = 1;
    for (size -= size / 25; size >= 100; size /= 10)
        scale *= 10;
    return size * scale;
}

/* Whether the run would fit with another value, which this takes over, for one key. */
static bool fits_with(const Draft *draft, const Node *nodes, const Placement *placement,
                      const double *shares, const char *key, json_t *value) {
    json_auto_t *trial = json_copy(draft->settings), *unused = json_object();
    json_object_set_new(trial, key, value);
    Shortage shortage;
    return fits(draft->workload, trial, nodes, placement, shares, unused, &shortage);
}

/* 0 if none does. */
static int64_t size_that_fits(const Draft *draft, const Node *nodes, const Placement *placement,
                              const double *shares, const char *key) {
    int64_t fitting = 0, too_large = json_get_count(draft->settings, key);
    while (fitting + 1 < too_large) {
        int64_t size = fitting + (too_large - fitting) / 2;
        if (fits_with(draft, nodes, placement, shares, key, json_integer(size)))
            fitting = size;
        else
            too_large = size;
    }
    return with_margin(fitting);
}

static char *suggest_remedy(const Draft *draft, const Node *nodes, const Placement *placement,
                            const double *shares) {
    const Workload *workload = draft->workload;
    const char *key = workload->size_key;
    int64_t size = size_that_fits(draft, nodes, placement, shares, key);
    if (!size && workload->other_size_key)
        size = size_that_fits(draft, nodes, placement, shares, key = workload->other_size_key);
    if (!size)
        return text_format("no %s would fit, so use fewer ranks on it or free some memory",
                           key ? key : "smaller problem");
    char *remedy = text_format("%s=%lld would fit", key, (long long)size);
    const char *choice = workload->by_memory.key, *frugal = workload->by_memory.frugal;
    if (choice && fits_with(draft, nodes, placement, shares, choice, json_string(frugal)))
        text_append(&remedy, ", and so would %s=%s", choice, frugal);
    return remedy;
}

/* How much every share on the host may grow before its memory runs out: from 0 to 1. */
static double room_on(const char *host, const Draft *draft, const Node *nodes,
                      const Placement *placement, const double *shares) {
    AUTO_FREE Seat *seats = memory_zeroed((size_t)placement->ranks, sizeof *seats);
    AUTO_FREE double *grown = memory_zeroed((size_t)placement->ranks, sizeof *grown);
    json_auto_t *unused = json_object();
    double fitting = 0;
    for (double step = 1; step > 1e-3 && fitting < 1; step /= 2) {
        Placement here = {.seats = seats};
        for (int rank = 0; rank < placement->ranks; rank++) {
            if (!text_equal(nodes[placement->seats[rank].node].host, host))
                continue;
            seats[here.ranks] = placement->seats[rank];
            grown[here.ranks++] = fmin(shares[rank] + fitting + step, 1);
        }
        Shortage shortage;
        if (fits(draft->workload, draft->settings, nodes, &here, grown, unused, &shortage))
            fitting += step;
    }
    return fitting;
}

static void limit_shares(Draft *draft, const Node *nodes, const Placement *placement,
                         const double *shares) {
    json_auto_t *rooms = json_object();
    size_t rank;
    json_t *seat;
    json_array_foreach (json_object_get(draft->run, "ranks"), rank, seat) {
        const char *host = json_get_text(seat, "host");
        if (!json_has(rooms, host))
            json_set_real(rooms, host, room_on(host, draft, nodes, placement, shares));
        double most = shares[rank] + json_get_real(rooms, host);
        if (most < 1)
            json_set_real(seat, "most_share", most);
    }
}

bool draft_check_memory(Draft *draft, const Node *nodes, const Placement *placement, Error *error) {
    const Workload *workload = draft->workload;
    json_t *on_host = json_object();
    json_object_set_new(draft->run, "memory", on_host);
    AUTO_FREE double *shares = memory_zeroed((size_t)placement->ranks, sizeof *shares);
    for (int rank = 0; rank < placement->ranks; rank++)
        shares[rank] = json_get_real(
            json_array_get(json_object_get(draft->run, "ranks"), (size_t)rank), "share");
    Shortage shortage;
    const char *choice = workload->by_memory.key;
    if (choice && json_says(draft->settings, choice, "auto"))
        json_set_text(draft->settings, choice,
                      fits_with(draft, nodes, placement, shares, choice,
                                json_string(workload->by_memory.roomy))
                          ? workload->by_memory.roomy
                          : workload->by_memory.frugal);
    if (fits(workload, draft->settings, nodes, placement, shares, on_host, &shortage)) {
        if (run_needs_measuring(draft->run))
            limit_shares(draft, nodes, placement, shares);
        return true;
    }
    AUTO_FREE char *remedy = suggest_remedy(draft, nodes, placement, shares);
    return fail(error, "the run needs %s of %s on %s, which has %s available; %s",
                label_bytes(shortage.need).text, shortage.what, shortage.host,
                label_bytes(shortage.available).text, remedy);
}
