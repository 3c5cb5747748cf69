/* Fits a run to the memory of its nodes: settles the keys that follow from it, and refuses a run
 * that would end in an out-of-memory kill. */
#include "plan/draft.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "node/memory.h"

#include <math.h>

#define MIB 1048576.0
#define PROCESS_BYTES (32 * MIB)

typedef struct {
    const char *host, *what;
    double need, available;
    bool is_board;
} Shortage;

/* Returns the new total. */
static double add(json_t *totals, const char *name, double bytes) {
    double total = json_get_real(totals, name) + ceil(bytes);
    json_set_real(totals, name, total);
    return total;
}

/* The workload's data, and what the process and its driver take. */
static MemoryNeed need_of_rank(const Draft *draft, const Node *node, const GpuInfo *gpu,
                               double share) {
    MemoryNeed need = draft->workload->memory(&draft->run.settings, share, gpu);
    need.host += PROCESS_BYTES;
    if (!gpu)
        return need;
    const GpuContextSize context = gpu_driver(gpu->api)->context_size(gpu);
    need.host += context.host + (need.loads_blas ? node_extra_blas_bytes(node, gpu) : 0);
    need.device += context.device;
    return need;
}

/* Adds up each host's need, or that of `only_host`, with every share grown by `extra`. A machine
 * that was only described has no known memory, so it fits. `needs` and `shortage` may be NULL. */
static bool fits(const Draft *draft, const char *only_host, double extra, json_t *needs,
                 Shortage *shortage) {
    json_auto_t *on_host = needs ? json_incref(needs) : json_object(), *on_gpu = json_object();
    Shortage found = {0};
    FOR_EACH (seat, draft->run.ranks) {
        if (only_host && !text_equal(seat->host, only_host))
            continue;
        int index = draft->placement->assignments[seat->rank].node;
        const Node *node = &draft->nodes[index];
        const GpuInfo *gpu = draft_gpu_of(draft, seat->rank);
        MemoryNeed need = need_of_rank(draft, node, gpu, fmin(seat->share + extra, 1));
        double total =
            add(on_host, node->host, need.host + (gpu && gpu->integrated ? need.device : 0));
        if (total > node->memory_available)
            found =
                (Shortage){node->host, "memory", total, node->memory_available, node->board.model};
        double for_gpu = node->memory_available - node->memory_not_for_gpu;
        if (gpu && gpu->integrated && (total = add(on_gpu, node->host, need.device)) > for_gpu &&
            !found.host)
            found = (Shortage){node->host, "memory that the GPU can use", total, fmax(for_gpu, 0),
                               true};
        /* Under OpenCL an integrated GPU too may be offered only a part of the machine's memory. */
        if (!gpu || gpu_works_in_place(gpu) || gpu->memory == 0)
            continue;
        AUTO_FREE char *name = text_format("%d %d", index, seat->gpu);
        if ((total = add(on_gpu, name, need.device)) > (double)gpu->memory &&
            !(gpu->integrated && found.host))
            found = (Shortage){node->host, "GPU memory", total, (double)gpu->memory, false};
        if (gpu->largest_buffer && need.largest_buffer > (double)gpu->largest_buffer && !found.host)
            found = (Shortage){node->host, "GPU memory in one buffer", need.largest_buffer,
                               (double)gpu->largest_buffer, false};
    }
    if (shortage)
        *shortage = found;
    return !found.host;
}

/* Two digits, rounded down: free memory will have moved a little by the time it is tried. */
static int64_t with_margin(int64_t size) {
    int64_t scale = 1;
    for (size -= size / 25; size >= 100; size /= 10)
        scale *= 10;
    return size * scale;
}

static json_t *get_setting(const Draft *draft, const char *name) {
    return name ? settings_get(&draft->run.settings, key_find(draft->workload->keys, name)) : NULL;
}

/* Takes over the value. */
static void set_setting(Draft *draft, const char *name, json_t *value) {
    settings_set(&draft->run.settings, key_find(draft->workload->keys, name), value);
}

/* Whether the run would fit with another value, which this takes over, for one key. */
static bool fits_with(Draft *draft, const char *key, json_t *value) {
    json_t *before = get_setting(draft, key);
    set_setting(draft, key, value);
    bool ok = fits(draft, NULL, 0, NULL, NULL);
    set_setting(draft, key, before);
    return ok;
}

/* 0 if none does. */
static int64_t largest_that_fits(Draft *draft, const char *key, int64_t too_large) {
    int64_t fitting = 0;
    while (fitting + 1 < too_large) {
        int64_t size = fitting + (too_large - fitting) / 2;
        if (fits_with(draft, key, json_integer(size)))
            fitting = size;
        else
            too_large = size;
    }
    return fitting;
}

/* 0 if none does. */
static int64_t size_that_fits(Draft *draft, const char *name) {
    if (!name)
        return 0;
    const Key *key = key_find(draft->workload->keys, name);
    json_auto_t *stated = get_setting(draft, name);
    const int64_t too_large =
        json_is_string(stated) ? (int64_t)key->most + 1 : json_integer_value(stated);
    const int64_t size = with_margin(largest_that_fits(draft, name, too_large));
    return (double)size < key->least ? 0 : size;
}

bool draft_has_size(const Draft *draft) {
    json_auto_t *size =
        draft->workload->fills_memory ? get_setting(draft, draft->workload->size_key) : NULL;
    return !json_is_string(size);
}

/* A board has no swap to speak of, and its desktop, page tables and files need room too. With the
 * margin, a square matrix takes about four fifths of what is available. */
static void fill_memory(Draft *draft) {
    const char *key = draft->workload->size_key;
    FOR_EACH (seat, draft->run.ranks)
        if (isnan(draft->nodes[draft->placement->assignments[seat->rank].node].memory_available))
            return;
    const int64_t most = (int64_t)key_find(draft->workload->keys, key)->most;
    const int64_t largest = largest_that_fits(draft, key, most + 1),
                  size = with_margin(largest - largest / 20);
    set_setting(draft, key, json_integer(size > 0 ? size : 1));
    draft->run.size_is_auto = true;
    run_note(&draft->run, "%s auto took %lld, the largest that safely fits in memory", key,
             (long long)size);
    if (draft->run.swept)
        run_note(&draft->run,
                 "each run takes its own %s, and only equal ones give a speed-up; for that, set %s",
                 key, key);
}

static char *suggest_remedy(Draft *draft) {
    const Workload *workload = draft->workload;
    const char *key = workload->size_key;
    int64_t size = size_that_fits(draft, key);
    if (!size && workload->other_size_key)
        size = size_that_fits(draft, key = workload->other_size_key);
    if (!size)
        return text_format("no %s would fit, so use fewer ranks on it or free some memory",
                           key ? key : "smaller problem");
    char *remedy = text_format("%s=%lld would fit", key, (long long)size);
    const char *choice = workload->by_memory.key, *low_memory = workload->by_memory.low_memory;
    if (choice && fits_with(draft, choice, json_string(low_memory)))
        text_append(&remedy, ", and so would %s=%s", choice, low_memory);
    return remedy;
}

/* How much every share on the host may grow before its memory runs out: from 0 to 1. */
static double room_on(const Draft *draft, const char *host) {
    double fitting = 0;
    for (double step = 1; step > 1e-3 && fitting < 1; step /= 2)
        if (fits(draft, host, fitting + step, NULL, NULL))
            fitting += step;
    return fitting;
}

static void limit_shares(Draft *draft) {
    json_auto_t *rooms = json_object();
    FOR_EACH (seat, draft->run.ranks) {
        if (!json_has(rooms, seat->host))
            json_set_real(rooms, seat->host, room_on(draft, seat->host));
        double most = seat->share + json_get_real(rooms, seat->host);
        if (most < 1)
            seat->most_share = most;
    }
}

/* A job that fitted before a key was added still does: `auto` then settles for the former way. */
static bool make_fit(Draft *draft) {
    if (fits(draft, NULL, 0, NULL, NULL))
        return true;
    const Key *key = settings_later_choice(&draft->run.settings);
    if (!key || !fits_with(draft, key->name, json_string(key->formerly)))
        return false;
    set_setting(draft, key->name, json_string(key->formerly));
    run_note(&draft->run, "%s auto took %s, for lack of memory", key->name, key->formerly);
    return true;
}

/* Where nothing fits, the shortage to tell of is that of the way that needs less. */
static void lessen_shortage(Draft *draft, Shortage *shortage) {
    const Key *key = settings_later_choice(&draft->run.settings);
    if (!key)
        return;
    Shortage former;
    json_auto_t *needs = json_object();
    set_setting(draft, key->name, json_string(key->formerly));
    fits(draft, NULL, 0, needs, &former);
    if (former.need < shortage->need) {
        *shortage = former;
        json_object_update(draft->run.memory, needs);
    } else {
        set_setting(draft, key->name, json_string("auto"));
    }
}

bool draft_check_memory(Draft *draft, Error *error) {
    const Workload *workload = draft->workload;
    const char *choice = workload->by_memory.key;
    json_auto_t *chosen = get_setting(draft, choice);
    if (text_equal(json_string_value(chosen), "auto")) {
        set_setting(draft, choice, json_string(workload->by_memory.preferred));
        if (!make_fit(draft))
            set_setting(draft, choice, json_string(workload->by_memory.low_memory));
    }
    if (!draft_has_size(draft))
        fill_memory(draft);
    if (!draft_has_size(draft))
        return true;
    make_fit(draft);
    Shortage shortage;
    if (fits(draft, NULL, 0, draft->run.memory, &shortage)) {
        if (run_needs_measuring(&draft->run))
            limit_shares(draft);
        return true;
    }
    lessen_shortage(draft, &shortage);
    AUTO_FREE char *remedy = suggest_remedy(draft);
    /* Thor's driver and JetPack 5's and 6's do not show their pools. */
    if (shortage.is_board)
        text_append(&remedy,
                    ". The GPU's driver may be holding freed memory, which is not counted: "
                    "'sudo sysctl -w vm.drop_caches=3' there gives it back");
    error_set(error, "the run needs %s of %s on %s, which has %s available; %s",
              label_bytes(shortage.need).text, shortage.what, shortage.host,
              label_bytes(shortage.available).text, remedy);
    if (draft->run.settings.memory_check)
        return fail(error, "%s. memory_check=false runs it anyway", error->text);
    run_warn(&draft->run, "%s", error->text);
    return true;
}
