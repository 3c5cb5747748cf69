#include "launch/claim.h"

#include "base/clock.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

enum { CLAIM_SECONDS = 20, MOST_RIVALS_NAMED = 4 };

/* It stays the same after --detach has forked. */
static const char *our_job(void) {
    static char id[40];
    if (!*id)
        snprintf(id, sizeof id, "%d-%.6f", (int)getpid(), clock_now());
    return id;
}

static void ask(Connection *agent, Claim claim, bool insists) {
    claim.job = our_job();
    connection_ask(agent, REQUEST(DO_CLAIM, .claim = claim, .insists = insists), CLAIM_SECONDS);
}

void claim_ask_for_others(Connection *agent) {
    ask(agent, (Claim){0}, false);
}

bool claim_look(Agents *agents, Error *error) {
    FOR_EACH_AGENT (agent, agents)
        claim_ask_for_others(agent);
    if (!agents_await(agents, error))
        return false;
    for (int i = 0; i < agents->count; i++)
        claims_mark(agents->connections[i].reply.claims, &agents->nodes[i]);
    return true;
}

typedef struct {
    Connection connection;
    Node node;
} Entry;

static int as_listed(const void *left, const void *right) {
    return ((const Entry *)left)->connection.listed - ((const Entry *)right)->connection.listed;
}

static int freest_first(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    int a_jobs = a->connection.reply.claims.count, b_jobs = b->connection.reply.claims.count;
    if (a_jobs == 0 || b_jobs == 0)
        return a_jobs == b_jobs ? as_listed(a, b) : a_jobs - b_jobs;
    int a_cores = node_free_cores(&a->node), b_cores = node_free_cores(&b->node);
    int more_gpus = node_free_gpus(&b->node) - node_free_gpus(&a->node);
    if (more_gpus && a_cores > 0 && b_cores > 0)
        return more_gpus;
    return a_cores != b_cores ? b_cores - a_cores
           : a_jobs != b_jobs ? a_jobs - b_jobs
                              : as_listed(a, b);
}

static bool sort(Agents *agents, int (*compare)(const void *, const void *)) {
    AUTO_FREE Entry *entries = memory_zeroed((size_t)agents->count, sizeof *entries);
    for (int i = 0; i < agents->count; i++)
        entries[i] = (Entry){agents->connections[i], agents->nodes[i]};
    qsort(entries, (size_t)agents->count, sizeof *entries, compare);
    bool is_changed = false;
    for (int i = 0; i < agents->count; i++) {
        agents->connections[i] = entries[i].connection;
        agents->nodes[i] = entries[i].node;
        is_changed = is_changed || (i > 0 && as_listed(&entries[i - 1], &entries[i]) > 0);
    }
    return is_changed;
}

bool claim_put_free_first(Agents *agents) {
    return sort(agents, freest_first);
}

void claim_put_as_listed(Agents *agents) {
    sort(agents, as_listed);
}

/* It has no `cpus` if they have no rank there. */
static Claim need_on(const char *host, Runs runs) {
    Claim claim = {.gpus = json_array()};
    hwloc_bitmap_t all = hwloc_bitmap_alloc();
    FOR_EACH (run, runs) {
        FOR_EACH (seat, run->ranks) {
            if (!text_equal(seat->host, host))
                continue;
            hwloc_bitmap_t cpus = cpus_from_text(seat->cpus);
            hwloc_bitmap_or(all, all, cpus);
            hwloc_bitmap_free(cpus);
            if (seat->gpu != NONE)
                json_append_once(claim.gpus,
                                 claim_gpu_name(seat->gpu_uuid, seat->gpu_pci, seat->gpu).text);
        }
    }
    claim.cpus = hwloc_bitmap_iszero(all) ? NULL : cpus_to_text(all);
    hwloc_bitmap_free(all);
    return claim;
}

char *claim_rivals(const Agents *agents, Runs runs) {
    char *words = NULL;
    int count = 0;
    FOR_EACH_AGENT (agent, agents) {
        Claim need = agent->reply.claims.count ? need_on(agent->host, runs) : (Claim){0};
        FOR_EACH (other, agent->reply.claims) {
            if (!need.cpus || !claims_overlap(other, &need) || count++ >= MOST_RIVALS_NAMED)
                continue;
            size_t gpus = json_array_size(other->gpus);
            text_append(&words, "%s%s's job %.80s has CPUs %s%s on %s", words ? ", " : "",
                        other->user, other->name, other->cpus,
                        gpus > 1 ? " and GPUs"
                        : gpus   ? " and a GPU"
                                 : "",
                        agent->host);
        }
        schema_free(&claim_schema, &need);
    }
    if (count > MOST_RIVALS_NAMED)
        text_append(&words, ", and 'clusterrun status' shows more");
    return words;
}

bool claim_take_each(Agents *agents, const char *job_name, const Claim *claims, bool insists,
                     bool *is_taken, Error *error) {
    AUTO_FREE char *from = text_format("%s@%s", machine_user(), machine_name());
    for (int i = 0; i < agents->count; i++) {
        Claim claim = claims[i];
        claim.name = job_name;
        claim.from = from;
        ask(&agents->connections[i], claim, insists);
    }
    if (!agents_await(agents, error))
        return false;
    *is_taken = true;
    FOR_EACH_AGENT (agent, agents)
        *is_taken = *is_taken && agent->reply.have;
    return *is_taken || claim_look(agents, error);
}

bool claim_take(Agents *agents, const char *job_name, Runs runs, bool insists, bool *is_taken,
                Error *error) {
    Claims needs = {memory_zeroed((size_t)agents->count, sizeof(Claim)), agents->count, 0};
    for (int i = 0; i < needs.count; i++)
        needs.items[i] = need_on(agents->connections[i].host, runs);
    bool ok = claim_take_each(agents, job_name, needs.items, insists, is_taken, error);
    LIST_FREE(claim_schema, needs);
    return ok;
}
