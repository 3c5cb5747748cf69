#include "workloads/nbody/evaluation.h"

#include "base/clock.h"
#include "base/memory.h"

#include <sched.h>
#include <stdlib.h>

/* A trial keeps its messages, but computes as many blocks as its slice of the tiles would bring. */
static double trial_scale(const Task *task, const NbodyPlan *plan, const Schedule *schedule) {
    const int tiles = plan->tiling.tiles;
    if (!task->trial || schedule->blocks == 0)
        return 1;
    const double slice = (double)range_length(task_slice(task, task->rank, tiles)) / tiles;
    return slice * (double)patch_blocks(patch_triangle(0, tiles)) / (double)schedule->blocks;
}

Evaluator *evaluator_create(Task *task, NbodyPlan plan, Schedule schedule, Error *error) {
    Evaluator *evaluator = memory_zeroed(1, sizeof *evaluator);
    *evaluator = (Evaluator){
        .task = task,
        .plan = plan,
        .schedule = schedule,
        .backend = task->gpu ? &nbody_gpu : &nbody_cpu,
        .trial_scale = trial_scale(task, &plan, &schedule),
        .moved = NONE,
        .pending = memory_zeroed((size_t)schedule.chunks.count, sizeof(PendingSums)),
    };
    const NbodyShape shape = {.tiling = schedule.tiling,
                              .own_first = (int)schedule.own.begin * plan.tiling.tile,
                              .own_count = (int)range_length(schedule.bodies),
                              .single = plan.single};
    NbodyDevice *device = evaluator->device =
        evaluator->backend->create(task, &plan, &shape, schedule.largest_stage, error);
    if (device && task->ranks > 1)
        evaluator->exchange = exchange_create(&evaluator->plan, &evaluator->schedule,
                                              device->shared_points, device->shared_sums, error);
    if (device && (task->ranks == 1 || evaluator->exchange))
        return evaluator;
    evaluator_destroy(evaluator);
    return NULL;
}

void evaluator_destroy(Evaluator *evaluator) {
    if (!evaluator)
        return;
    exchange_destroy(evaluator->exchange);
    if (evaluator->device)
        evaluator->backend->destroy(evaluator->device);
    schedule_free(&evaluator->schedule);
    free(evaluator->pending);
    free(evaluator);
}

/* Sends what the device has finished, and takes in what has arrived. */
static bool poll_once(Evaluator *evaluator, int64_t *unfinished, Error *error) {
    const double start = clock_now();
    int64_t finished;
    if (!evaluator->backend->finished(evaluator->device, &finished, error))
        return false;
    *unfinished = evaluator->device->queued - finished;
    if (!evaluator->exchange)
        return true;
    if (evaluator->moved != NONE && evaluator->moved <= finished) {
        exchange_send_positions(evaluator->exchange);
        evaluator->moved = NONE;
    }
    while (evaluator->pending_sent < evaluator->pending_count &&
           evaluator->pending[evaluator->pending_sent].operations <= finished)
        exchange_send_sums(evaluator->exchange,
                           evaluator->pending[evaluator->pending_sent++].chunk);
    exchange_poll(evaluator->exchange);
    /* While a GPU computes, the rank loses no time to this. */
    if (*unfinished == 0)
        evaluator->task->seconds.mpi += clock_now() - start;
    return true;
}

bool evaluator_wait(Evaluator *evaluator, int unfinished, Error *error) {
    for (int64_t left;; sched_yield()) {
        if (!poll_once(evaluator, &left, error))
            return false;
        if (left <= unfinished)
            return true;
    }
}

static bool keep_queue_short(Evaluator *evaluator, Error *error) {
    return evaluator_wait(evaluator, evaluator->device->depth, error);
}

static void report_progress(Evaluator *evaluator) {
    const double done =
        (double)evaluator->blocks_done / fmax((double)evaluator->schedule.blocks, 1);
    evaluator->task->progress(evaluator->task,
                              evaluator->progress + evaluator->progress_span * fmin(done, 1));
}

/* One turn of waiting for other ranks, which may need this core. */
static bool wait_for_others(Evaluator *evaluator, Error *error) {
    int64_t unfinished;
    const double start = clock_now();
    report_progress(evaluator);
    sched_yield();
    const double yielded = clock_now() - start;
    if (!poll_once(evaluator, &unfinished, error))
        return false;
    evaluator->task->seconds.mpi += unfinished == 0 ? yielded : 0;
    return true;
}

/* `count` blocks from the stage's first on, starting over where it has fewer. */
static bool add_blocks(Evaluator *evaluator, NbodyLaw law, const Stage *stage, int64_t count,
                       Error *error) {
    NbodyDevice *device = evaluator->device;
    for (int64_t done = 0; done < count;) {
        Range batch = {stage->blocks.begin + done % range_length(stage->blocks), stage->blocks.end};
        batch = range_start(range_start(batch, pace_next(&evaluator->pace, count - done)),
                            device->slots);
        if (!evaluator->backend->add(device, law, nbody_batch(stage->patch, batch), error) ||
            !keep_queue_short(evaluator, error))
            return false;
        done += range_length(batch);
        evaluator->blocks_done += range_length(batch);
        report_progress(evaluator);
    }
    return true;
}

/* Waits for the chunks that this stage is the first to use, and puts them on the device. */
static bool load_chunks(Evaluator *evaluator, int stage, bool masses, Error *error) {
    const Schedule *schedule = &evaluator->schedule;
    for (int i = 0; i < schedule->chunks.count; i++) {
        const Chunk *chunk = &schedule->chunks.items[i];
        if (chunk->first_stage != stage)
            continue;
        while (!exchange_has_positions(evaluator->exchange, i))
            if (!wait_for_others(evaluator, error))
                return false;
        if (!evaluator->backend->load(
                evaluator->device, nbody_bodies_in(schedule->tiling, chunk->tiles), masses, error))
            return false;
    }
    return true;
}

static Delivery delivery_of(const Evaluator *evaluator, Range tiles) {
    const int values = evaluator->plan.tiling.tile * SUM_PARTS;
    return (Delivery){.first = (int)tiles.begin * values,
                      .values = (int)range_length(tiles) * values,
                      .into = NBODY_SHARED_SUMS};
}

/* Queues the sums of the chunks that this stage was the last to use, neighbours in one piece. */
static bool deliver_chunks(Evaluator *evaluator, int stage, Error *error) {
    const Chunk *chunks = evaluator->schedule.chunks.items;
    const int count = evaluator->schedule.chunks.count;
    for (int first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && chunks[end].last_stage == stage;)
            end++;
        if (end == first)
            continue;
        const Range tiles = {chunks[first].tiles.begin, chunks[end - 1].tiles.end};
        if (!evaluator->backend->deliver(evaluator->device, delivery_of(evaluator, tiles), error))
            return false;
        for (int i = first; i < end; i++)
            evaluator->pending[evaluator->pending_count++] =
                (PendingSums){i, evaluator->device->queued};
        if (!keep_queue_short(evaluator, error))
            return false;
    }
    return true;
}

/* The device adds the other ranks' sums to its own, so the host need not wait for it here. */
static bool deliver_own(Evaluator *evaluator, NbodyArray into, Error *error) {
    Delivery delivery = delivery_of(evaluator, evaluator->schedule.own);
    delivery.adds_shared = evaluator->exchange;
    delivery.into = into;
    while (evaluator->exchange && !exchange_has_sums(evaluator->exchange))
        if (!wait_for_others(evaluator, error))
            return false;
    if (!evaluator->backend->deliver(evaluator->device, delivery, error))
        return false;
    while (evaluator->exchange && !exchange_is_complete(evaluator->exchange))
        if (!wait_for_others(evaluator, error))
            return false;
    return true;
}

/* With `masses`, those travel in place of positions, and no pairs are computed. */
static bool evaluate(Evaluator *evaluator, NbodyLaw law, bool masses, NbodyArray into,
                     Error *error) {
    const Schedule *schedule = &evaluator->schedule;
    evaluator->blocks_done = evaluator->pending_count = evaluator->pending_sent = 0;
    if (evaluator->exchange) {
        exchange_begin(evaluator->exchange);
        evaluator->moved = evaluator->device->queued;
        if (!keep_queue_short(evaluator, error))
            return false;
    }
    int64_t scheduled = 0;
    for (int i = 0; i < schedule->stages.count; i++) {
        const Stage *stage = &schedule->stages.items[i];
        scheduled += masses ? 0 : range_length(stage->blocks);
        const int64_t count =
            llround((double)scheduled * evaluator->trial_scale) - evaluator->blocks_done;
        if (!load_chunks(evaluator, i, masses, error) ||
            !add_blocks(evaluator, law, stage, count, error) ||
            !deliver_chunks(evaluator, i, error))
            return false;
    }
    /* A rank that owns no bodies has nothing else to make it wait for this. */
    evaluator->moved = range_length(schedule->own) > 0 ? evaluator->moved : NONE;
    return deliver_own(evaluator, into, error) && keep_queue_short(evaluator, error);
}

/* Times growing batches of the largest stage. The first timing is mostly loading the kernel. */
static bool learn_pace(Evaluator *evaluator, Error *error) {
    const Stage *stage = evaluator->schedule.stages.items;
    const int64_t most = evaluator->device->slots;
    while (range_length(stage->blocks) < evaluator->schedule.largest_stage)
        stage++;
    for (int round = 0; round < 4 && evaluator->pace.piece < most; round++) {
        if (round < 2)
            evaluator->pace.piece = evaluator->task->threads;
        const int64_t count = pace_next(&evaluator->pace, most);
        const double start = clock_now();
        if (!add_blocks(evaluator, LAW_FORCE, stage, count, error) ||
            !evaluator_wait(evaluator, 0, error))
            return false;
        pace_learn(&evaluator->pace, count, clock_now() - start);
    }
    return true;
}

/* The round of the masses also clears the sums that the timing left. */
bool evaluator_prepare(Evaluator *evaluator, Error *error) {
    return (evaluator->pace.piece > 0 || evaluator->schedule.blocks == 0 ||
            learn_pace(evaluator, error)) &&
           evaluate(evaluator, LAW_FORCE, true, NBODY_FORCES, error);
}

bool evaluator_run(Evaluator *evaluator, NbodyLaw law, NbodyArray into, Error *error) {
    return evaluate(evaluator, law, false, into, error);
}
