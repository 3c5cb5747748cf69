/* One run of a concurrent sweep, in a thread. Threads take turns: each holds the agents' `turn`,
 * except while it waits in agents_pump(). So nothing else needs a lock. */
#pragma once

#include "plan/reserve.h"
#include "runner/record.h"

typedef enum {
    WORKER_BUSY,
    WORKER_NOT_BEGUN, /* another job took the cores first, a node was lost, or the job stopped */
    WORKER_ENDED,     /* the run awaits record_end() */
} WorkerState;

typedef struct {
    /* From the caller. */
    Record *record;
    int index;
    Reservation reservation;
    Run spare; /* the run as it is to be placed; once it has begun, as it was planned */
    bool is_retry;
    bool shares; /* the reservation with other jobs */

    WorkerState state;
    bool stops_job; /* an input has changed */
    Agents agents;
    OpenRun open;
    pthread_t thread;
} Worker;

bool worker_start(Worker *worker, Agents *parents, Error *error);

/* Once it is no longer busy, or if it did not start. Frees the worker itself too. */
void worker_free(Worker *worker);
