#include "runner/concurrent.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "launch/claim.h"
#include "runner/busy.h"
#include "runner/display.h"
#include "runner/self.h"
#include "runner/worker.h"

#include <stdlib.h>

enum {
    MOST_PASSED = 64, /* runs that have to wait, before we stop looking for one that need not */
    LOOK_SECONDS = 1, /* between looks at what other jobs hold */
};

/* What we know of each run, besides its status. */
typedef struct {
    bool has_worker;
    bool is_retry;
    bool is_stranded; /* the nodes that are left cannot hold it */
} Entry;

typedef struct {
    Record *record;
    Agents *agents;
    const char *self;
    Busy busy;
    Pool pool;
    Entry *entries;
    LIST(Worker *) workers;
    double look_due;
    bool has_news; /* so a run may be able to start */
    bool has_waiting, has_said_waiting, is_stopped;
} Scheduler;

static void stop(Scheduler *scheduler, const Error *why) {
    if (!scheduler->is_stopped)
        record_stop(scheduler->record, why);
    scheduler->is_stopped = true;
}

static void add_to_pool(Scheduler *scheduler, const Worker *worker) {
    pool_add(scheduler->pool, &worker->reservation);
    for (int i = 0; i < worker->reservation.count; i++)
        scheduler->pool.uses[worker->reservation.nodes[i]].has_retry |= worker->is_retry;
}

/* Two retries never share a node, so a run that kills nodes takes no other run with it twice. */
static bool try_to_start(Scheduler *scheduler, int index, int avoid) {
    Entry *entry = &scheduler->entries[index];
    Worker planned = {.record = scheduler->record,
                      .index = index,
                      .is_retry = entry->is_retry,
                      .shares = !(avoid & AVOID_OTHERS)};
    if (!reserve(scheduler->pool, &scheduler->record->result.runs.items[index],
                 avoid | (entry->is_retry ? AVOID_RETRIES : 0), &planned.reservation,
                 &planned.spare))
        return false;
    Worker *worker = memory_zeroed(1, sizeof *worker);
    *worker = planned;
    Error error;
    if (!worker_start(worker, scheduler->agents, &error)) {
        worker_free(worker);
        stop(scheduler, &error);
        return true;
    }
    entry->has_worker = true;
    LIST_ADD(scheduler->workers, worker);
    add_to_pool(scheduler, worker);
    return true;
}

/* True if it has to wait. `awaited` then gets what it will have once our runs there have ended,
 * unless it waits for other jobs. */
static bool start_or_wait(Scheduler *scheduler, int index, Reservation *awaited) {
    const Run *run = &scheduler->record->result.runs.items[index];
    if (try_to_start(scheduler, index, AVOID_OURS | AVOID_OTHERS))
        return false;
    if (reserve(scheduler->pool, run, AVOID_OTHERS, awaited, NULL))
        return true;
    if (!reserve(scheduler->pool, run, 0, awaited, NULL)) {
        scheduler->entries[index].is_stranded = true;
        return false;
    }
    if (scheduler->busy == BUSY_SHARE)
        return !try_to_start(scheduler, index, AVOID_OURS);
    reservation_free(awaited);
    return true;
}

/* In order. Later runs may pass the first that has to wait, but not take what it is waiting for. */
static void start_runs(Scheduler *scheduler) {
    Runs runs = scheduler->record->result.runs;
    Reservation kept = {0};
    FOR_EACH (worker, scheduler->workers)
        add_to_pool(scheduler, *worker);
    int passed = 0;
    for (int i = 0; i < runs.count && passed < MOST_PASSED && !scheduler->is_stopped; i++) {
        const Entry *entry = &scheduler->entries[i];
        if (runs.items[i].status != STATUS_QUEUED || entry->has_worker || entry->is_stranded)
            continue;
        if (scheduler->workers.count > 0 && pool_is_full(scheduler->pool)) {
            passed++;
            break;
        }
        Reservation awaited = {0};
        bool waits = start_or_wait(scheduler, i, &awaited);
        passed += waits;
        if (waits && kept.count == 0) {
            kept = awaited;
            pool_add(scheduler->pool, &kept);
        } else {
            reservation_free(&awaited);
        }
    }
    pool_forget_ours(scheduler->pool);
    reservation_free(&kept);
    scheduler->has_waiting = passed > 0;
    if (passed > 0 && scheduler->workers.count == 0 && !scheduler->has_said_waiting) {
        display_line(scheduler->record,
                     "Waiting, since other jobs leave too few cores or GPUs free");
        scheduler->has_said_waiting = true;
    }
}

static void note_lost_node(Scheduler *scheduler, const Connection *agent, NodeUse *use) {
    use->is_lost = scheduler->has_news = true;
    if (signals_caught())
        return;
    Result *result = &scheduler->record->result;
    AUTO_FREE char *words = text_format("%s: %s", agent->host, agent->why.text);
    AUTO_FREE char *line = text_format("warning: %s", words);
    result->warnings = result->warnings ? result->warnings : json_array();
    json_append_once(result->warnings, words);
    display_line(scheduler->record, line);
}

static void take_claims(Scheduler *scheduler, int index) {
    Connection *agent = &scheduler->agents->connections[index];
    Node *node = &scheduler->pool.nodes[index];
    LIST_FREE(claim_schema, scheduler->pool.uses[index].others);
    scheduler->pool.uses[index].others = agent->reply.claims;
    agent->reply.claims = (Claims){0};
    agent->replied = false;
    /* The probe may have seen the node while another job had its memory. */
    node->memory_available = fmax(node->memory_available, agent->reply.memory_available);
    scheduler->has_news = true;
}

/* It never waits for a reply, so a node that has gone silent holds up no other. */
static void watch_nodes(Scheduler *scheduler) {
    bool looks = clock_now() >= scheduler->look_due;
    if (looks)
        scheduler->look_due = clock_now() + LOOK_SECONDS;
    for (int i = 0; i < scheduler->pool.count; i++) {
        Connection *agent = &scheduler->agents->connections[i];
        if (agent->fault && !scheduler->pool.uses[i].is_lost)
            note_lost_node(scheduler, agent, &scheduler->pool.uses[i]);
        if (agent->replied)
            take_claims(scheduler, i);
        if (looks && !agent->asked)
            claim_ask_for_others(agent);
    }
}

static const Connection *lost_node_of(const Scheduler *scheduler, const Worker *worker) {
    for (int i = 0; i < worker->reservation.count; i++)
        if (scheduler->agents->connections[worker->reservation.nodes[i]].fault)
            return &scheduler->agents->connections[worker->reservation.nodes[i]];
    return NULL;
}

/* Only once, since the run itself may be what kills nodes. */
static bool may_retry(const Scheduler *scheduler, const Worker *worker, Run *run) {
    Reservation room = {0};
    if (worker->is_retry) {
        run_warn(run, "it has been on two nodes that were lost, and may be the cause, so it is not "
                      "tried again");
        return false;
    }
    bool has_room = reserve(scheduler->pool, &worker->spare, 0, &room, NULL);
    reservation_free(&room);
    return has_room && !scheduler->is_stopped && !signals_caught();
}

static void end_run(Scheduler *scheduler, Worker *worker) {
    Run *run = worker->open.active.run;
    Error error;
    if (!self_is_unchanged(scheduler->self, scheduler->agents, run, &error))
        stop(scheduler, &error);
    const Connection *lost = run->status == STATUS_FAILED ? lost_node_of(scheduler, worker) : NULL;
    if (lost && may_retry(scheduler, worker, run) &&
        record_queue_again(&worker->open, &worker->spare, lost->host))
        scheduler->entries[worker->index].is_retry = true;
    else
        record_end(&worker->open);
    scheduler->has_news = true;
}

static void collect_workers(Scheduler *scheduler) {
    for (int i = scheduler->workers.count - 1; i >= 0; i--) {
        Worker *worker = scheduler->workers.items[i];
        if (worker->state == WORKER_BUSY)
            continue;
        scheduler->is_stopped |= worker->stops_job;
        if (worker->state == WORKER_ENDED) {
            end_run(scheduler, worker);
        } else { /* it goes again once we have seen who is in its way */
            scheduler->look_due = 0;
            scheduler->has_waiting = true;
            scheduler->has_news |= lost_node_of(scheduler, worker) != NULL;
        }
        scheduler->entries[worker->index].has_worker = false;
        scheduler->workers.items[i] = scheduler->workers.items[--scheduler->workers.count];
        worker_free(worker);
    }
}

static void schedule(Scheduler *scheduler) {
    for (;;) {
        watch_nodes(scheduler);
        collect_workers(scheduler);
        bool may_start = !scheduler->is_stopped && !signals_caught();
        if (may_start && scheduler->has_news)
            start_runs(scheduler);
        scheduler->has_news = false;
        if (scheduler->workers.count == 0 && !(may_start && scheduler->has_waiting))
            break;
        display_side_by_side(scheduler->record, scheduler->workers.count);
        agents_pump(scheduler->agents);
    }
    Error error;
    error_set(&error, "the nodes that are left cannot hold the other runs, so the job stops here");
    if (!signals_caught())
        stop(scheduler, &error);
}

void concurrent_do_runs(Record *record, Agents *agents, const char *self) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    AUTO_FREE NodeUse *uses = memory_zeroed((size_t)agents->count, sizeof *uses);
    AUTO_FREE Entry *entries = memory_zeroed((size_t)record->result.runs.count, sizeof *entries);
    Scheduler scheduler = {.record = record,
                           .agents = agents,
                           .self = self,
                           .busy = busy_choice(record->result.runs),
                           .entries = entries,
                           .has_news = true};
    scheduler.pool = (Pool){agents->nodes, uses, agents->count};
    agents_allow_many_files();
    /* From now on each run holds its own cores, and the job none. */
    FOR_EACH_AGENT (agent, agents)
        claim_ask_for_others(agent);
    agents_wait(agents, NULL, 0);
    scheduler.look_due = clock_now() + LOOK_SECONDS;
    pthread_mutex_lock(&turn);
    agents->turn = &turn;
    schedule(&scheduler);
    agents->turn = NULL;
    pthread_mutex_unlock(&turn);
    progress_clear(&record->progress);
    FOR_EACH_AGENT (agent, agents)
        agent->asked = false; /* nobody needs the last look */
    for (int i = 0; i < agents->count; i++)
        LIST_FREE(claim_schema, uses[i].others);
    free(scheduler.workers.items);
}
