#include "runner/worker.h"

#include "base/clock.h"
#include "base/signals.h"
#include "launch/claim.h"
#include "launch/launch.h"
#include "launch/subagents.h"
#include "runner/busy.h"

#include <stdlib.h>
#include <string.h>

static bool has_lost_node(const Agents *agents) {
    FOR_EACH_AGENT (agent, agents)
        if (agent->parent->fault)
            return true;
    return false;
}

/* A node that shuts down may end a subagent a moment before its parent. */
static void await_news_of_nodes(Agents *agents) {
    for (double end = clock_now() + 1;
         clock_now() < end && !has_lost_node(agents) && !signals_caught();)
        agents_pump(agents);
}

static bool begin(Worker *worker) {
    Run *run = &worker->record->result.runs.items[worker->index], planned = *run;
    *run = worker->spare;
    worker->stops_job = !record_begin(worker->record, worker->index, &worker->open);
    if (worker->stops_job) {
        *run = planned;
        return false;
    }
    worker->spare = planned;
    worker->open.active.starts_afresh = worker->is_retry;
    run->shared_nodes = true;
    if (worker->shares)
        busy_warn_if_shared(&worker->agents, run);
    return true;
}

static WorkerState do_run(Worker *worker) {
    Agents *agents = &worker->agents;
    Error error;
    bool is_taken = false;
    bool answered = claim_take_each(agents, worker->record->result.name, worker->reservation.claims,
                                    worker->shares, &is_taken, &error);
    if (!answered)
        await_news_of_nodes(agents);
    bool job_has_stopped = signals_caught() || worker->record->result.error;
    if (job_has_stopped || has_lost_node(agents) || (answered && !is_taken) || !begin(worker))
        return WORKER_NOT_BEGUN;
    if (!answered) {
        run_end(worker->open.active.run, STATUS_FAILED, error.text);
        return WORKER_ENDED;
    }
    bool can_go_on = launch_run(agents, &worker->open.active);
    if (!agents_are_healthy(agents, &error))
        await_news_of_nodes(agents);
    else
        worker->stops_job = !can_go_on;
    return WORKER_ENDED;
}

static void *work(void *context) {
    Worker *worker = context;
    pthread_mutex_t *turn = worker->agents.turn;
    pthread_mutex_lock(turn);
    worker->state = do_run(worker);
    subagents_free(&worker->agents); /* which also wakes the main thread */
    pthread_mutex_unlock(turn);
    return NULL;
}

bool worker_start(Worker *worker, Agents *parents, Error *error) {
    worker->agents = subagents_start(parents, worker->reservation.nodes, worker->reservation.count);
    int cause = pthread_create(&worker->thread, NULL, work, worker);
    return cause == 0 || fail(error,
                              "cannot start a thread: %s; check 'ulimit -u', and go on with "
                              "--resume",
                              strerror(cause));
}

void worker_free(Worker *worker) {
    if (worker->state != WORKER_BUSY)
        pthread_join(worker->thread, NULL);
    subagents_free(&worker->agents);
    reservation_free(&worker->reservation);
    run_free(&worker->spare);
    free(worker);
}
