/* One evaluation of all pairs on one rank: it takes the schedule's stages on the device, and keeps
 * the exchange going meanwhile. */
#pragma once

#include "base/pace.h"
#include "workloads/nbody/backend.h"
#include "workloads/nbody/exchange.h"

/* A chunk's sums that can be sent once so many operations have finished. */
typedef struct {
    int chunk;
    int64_t operations;
} PendingSums;

typedef struct {
    Task *task;
    NbodyPlan plan;
    Schedule schedule;
    const NbodyBackend *backend;
    NbodyDevice *device;
    Exchange *exchange; /* NULL with one rank */
    Pace pace;
    double trial_scale; /* how many times each stage's blocks are computed: 1, but in a trial */
    /* The run's progress at the start of an evaluation, and how much the evaluation adds. */
    double progress, progress_span;

    /* Of the present evaluation. */
    int64_t blocks_done;
    int64_t moved; /* the operations after which the own positions can be sent; NONE once sent */
    PendingSums *pending;
    int pending_count, pending_sent;
} Evaluator;

/* Takes over the schedule. */
Evaluator *evaluator_create(Task *task, NbodyPlan plan, Schedule schedule, Error *error);
void evaluator_destroy(Evaluator *evaluator);

/* Waits until at most `unfinished` of the device's operations are left. */
bool evaluator_wait(Evaluator *evaluator, int unfinished, Error *error);

/* All ranks call these together, after a move. */

/* After a move that shares masses: hands them to the ranks that need them, and sizes the batches.
 */
bool evaluator_prepare(Evaluator *evaluator, Error *error);

/* The whole job's sums for the rank's own bodies go to `into`, on the device. They may still be
 * queued there when this returns. */
bool evaluator_run(Evaluator *evaluator, NbodyLaw law, NbodyArray into, Error *error);
