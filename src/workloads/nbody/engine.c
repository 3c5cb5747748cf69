#include "workloads/nbody/engine.h"

#include "base/clock.h"
#include "base/memory.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* Looking for a fault drains the GPU's queue, so it is done only this often. */
#define FAULT_CHECK_SECONDS 0.5

NbodyEngine *engine_create(Task *task, const double *shares, NbodyPlan plan, NbodySystem *system,
                           Error *error) {
    NbodyEngine *engine = memory_zeroed(1, sizeof *engine);
    *engine = (NbodyEngine){.task = task, .system = system, .plan = plan};
    const Task sharing = {.ranks = task->ranks, .shares = shares, .trial = task->trial};
    task->idle = true;
    for (int band = 0; band < plan.bands; band++) {
        Range all = nbody_band_blocks(&plan, band);
        Range mine = task_slice(&sharing, task->rank, range_length(all));
        engine->blocks[band] = (Range){all.begin + mine.begin, all.begin + mine.end};
        task->idle = task->idle && mine.begin == mine.end;
    }
    engine->backend = task->gpu ? IF_CUDA(&nbody_gpu) : &nbody_cpu;
    NbodyDevice *device = engine->device = engine->backend->create(task, &plan, error);
    if (device && task->ranks > 1)
        engine->exchange = team_total_create(task, device->partial, device->arrays.forces,
                                             (int64_t)nbody_padded_bodies(&plan) * SUM_PARTS,
                                             plan.single, plan.bands, error);
    if (!device || (task->ranks > 1 && !engine->exchange)) {
        engine_destroy(engine);
        return NULL;
    }
    device->arrays.tiling = plan.tiling;
    device->arrays.single = plan.single;
    return engine;
}

void engine_destroy(NbodyEngine *engine) {
    if (!engine)
        return;
    team_total_destroy(engine->exchange);
    if (engine->device)
        engine->backend->destroy(engine->device);
    free(engine);
}

/* Waits until at most `unfinished` operations are left, and meanwhile sends off delivered bands. */
static bool wait_for_device(NbodyEngine *engine, int unfinished, Error *error) {
    for (int64_t finished;; sched_yield()) {
        if (!engine->backend->finished(engine->device, &finished, error))
            return false;
        while (engine->bands_sent < engine->bands_queued &&
               engine->band_ends[engine->bands_sent] <= finished)
            team_total_start(engine->exchange,
                             nbody_band_values(&engine->plan, engine->bands_sent++));
        if (engine->bands_sent > 0)
            team_total_tend(engine->exchange);
        if (engine->device->queued - finished <= unfinished)
            return true;
    }
}

static bool add_blocks(NbodyEngine *engine, NbodyLaw law, Range blocks, Error *error) {
    NbodyDevice *device = engine->device;
    while (blocks.begin < blocks.end) {
        int64_t count = pace_next(&engine->pace, range_length(blocks));
        Range batch = {blocks.begin,
                       blocks.begin + (count < device->slots ? count : device->slots)};
        if (!engine->backend->add(device, law, nbody_batch(&engine->plan, batch), error) ||
            !wait_for_device(engine, device->depth, error))
            return false;
        engine->task->progress(engine->task, engine->fraction);
        blocks.begin = batch.end;
    }
    return true;
}

/* Forces end up complete in `forces`; this rank's part of the potentials in `partial`. */
static bool evaluate(NbodyEngine *engine, NbodyLaw law, Error *error) {
    NbodyDevice *device = engine->device;
    const bool exchanges = law == LAW_FORCE && engine->exchange;
    void *into = law == LAW_FORCE && !exchanges ? device->arrays.forces : device->partial;
    for (int band = 0; band < engine->plan.bands; band++) {
        if (!add_blocks(engine, law, engine->blocks[band], error) ||
            !engine->backend->deliver(device, nbody_band_values(&engine->plan, band), into, error))
            return false;
        if (exchanges)
            engine->band_ends[engine->bands_queued++] = device->queued;
        if (!wait_for_device(engine, device->depth, error))
            return false;
    }
    if (!exchanges)
        return true;
    if (!wait_for_device(engine, 0, error))
        return false;
    engine->task->progress(engine->task, engine->fraction);
    team_total_finish(engine->exchange);
    engine->bands_queued = engine->bands_sent = 0;
    return true;
}

static NbodyMove next_move(const NbodySystem *system, bool closes, bool opens) {
    const NbodyFrame *frame = &system->frame;
    return (NbodyMove){.closes = closes,
                       .opens = opens,
                       .kick = system->dt / 2 * (system->gravity / frame->per_mass) *
                               frame->per_length * frame->per_length,
                       .dt = system->dt,
                       .step = system->step,
                       .view = nbody_view(frame, system->step + opens, system->dt)};
}

/* Closes the step if it is open, and updates the points. */
static bool close_step(NbodyEngine *engine, bool is_open, Error *error) {
    const NbodyMove move = next_move(engine->system, is_open, false);
    return engine->backend->move(engine->device, &move, error);
}

/* The bodies are saved before the run's last launch. If a last launch of fused steps would
 * take only one, they are saved a launch earlier, so that a move inside a launch is checked too. */
static bool is_time_to_save(const NbodyEngine *engine, int64_t stop) {
    const int most = engine->device->most_fused;
    const int64_t step = engine->system->step, end = engine->steps.end;
    if (engine->saved_step >= 0)
        return false;
    return most > 1 ? step + most >= end - 1 && stop >= end - 1 : step == end - 1;
}

static bool open_step(NbodyEngine *engine, bool is_open, int64_t stop, Error *error) {
    NbodyMove move = next_move(engine->system, is_open, true);
    move.saves = is_time_to_save(engine, stop);
    if (move.saves)
        engine->saved_step = move.step, engine->saved_is_open = is_open;
    engine->system->step++;
    return engine->backend->move(engine->device, &move, error);
}

/* With fused steps this also advances towards `last_step`, and finds the forces where it stops. */
static bool find_forces(NbodyEngine *engine, int64_t last_step, Error *error) {
    NbodySystem *system = engine->system;
    NbodyDevice *device = engine->device;
    if (!device->most_fused)
        return evaluate(engine, LAW_FORCE, error);
    const NbodyFusedSteps fused = {
        (int)fmin(device->most_fused, (double)(last_step - system->step + 1)),
        next_move(system, true, true), system->frame};
    system->step += fused.evaluations - 1;
    engine->task->progress(engine->task, engine->fraction);
    return engine->backend->fuse(device, &fused, error) &&
           wait_for_device(engine, device->depth, error);
}

static bool copy(NbodyEngine *engine, void *to, const void *from, size_t size, Error *error) {
    return engine->backend->copy(engine->device, to, from, size, error);
}

static bool fail_at(uint64_t fault, const NbodySystem *system, Error *error) {
    return fail(error,
                "the force on body %lld (counting from 1) is not finite at step %lld: it coincides "
                "with another%s; raise softening%s",
                (long long)(fault & ((1u << NBODY_FAULT_BODY_BITS) - 1)) + 1,
                (long long)(fault >> NBODY_FAULT_BODY_BITS),
                system->single ? ", as far as single precision can tell" : "",
                system->single ? ", or use precision=double" : "");
}

static bool has_no_fault(NbodyEngine *engine, Error *error) {
    uint64_t fault;
    return wait_for_device(engine, 0, error) &&
           copy(engine, &fault, engine->device->arrays.fault, sizeof fault, error) &&
           (fault == NBODY_NO_FAULT || fail_at(fault, engine->system, error));
}

/* Only the last tile has padding. Moving the bodies then overwrites its real points. */
static bool pad_points(NbodyEngine *engine, Error *error) {
    const Tiling tiling = engine->plan.tiling;
    const int values = tiling.tile * POINT_PARTS;
    const size_t size = (size_t)values * real_size(engine->plan.single);
    AUTO_FREE void *tile = memory_zeroed(size, 1);
    for (int i = 0; i < tiling.tile * 3; i++)
        real_set(tile, nbody_at(i / 3, POINT_PARTS, i % 3), engine->plan.single, NBODY_FAR_AWAY);
    char *points = engine->device->arrays.points;
    return copy(engine, points + (size_t)(tiling.tiles - 1) * size, tile, size, error);
}

/* Times growing batches, whose sums are dropped. The first timing is mostly loading the kernel. */
static bool learn_pace(NbodyEngine *engine, Error *error) {
    NbodyDevice *device = engine->device;
    const Tiling tiling = engine->plan.tiling;
    const int64_t most =
        (int64_t)fmin(device->slots, (double)tiling_row_start(tiling, tiling.tiles));
    for (int round = 0; round < 4 && engine->pace.piece < most; round++) {
        if (round < 2)
            engine->pace.piece = engine->task->threads;
        int64_t count = pace_next(&engine->pace, most);
        double start = clock_now();
        if (!add_blocks(engine, LAW_FORCE, (Range){0, count}, error) ||
            !wait_for_device(engine, 0, error))
            return false;
        pace_learn(&engine->pace, count, clock_now() - start);
    }
    Range all = {0, (int64_t)nbody_padded_bodies(&engine->plan) * SUM_PARTS};
    return engine->backend->deliver(device, all, device->partial, error);
}

bool engine_start(NbodyEngine *engine, Error *error) {
    NbodyArrays *arrays = &engine->device->arrays;
    const NbodySystem *system = engine->system;
    const uint64_t no_fault = NBODY_NO_FAULT;
    arrays->softening_squared = system_softening_squared(system);
    engine->fraction = 0;
    engine->saved_step = -1;
    return copy(engine, arrays->bodies, system->bodies, (size_t)system->count * sizeof(Body),
                error) &&
           copy(engine, arrays->fault, &no_fault, sizeof no_fault, error) &&
           pad_points(engine, error) && close_step(engine, false, error) &&
           (engine->pace.piece > 0 || learn_pace(engine, error)) &&
           find_forces(engine, system->step, error) && wait_for_device(engine, 0, error);
}

static bool advance(NbodyEngine *engine, bool is_open, int64_t step, Error *error) {
    NbodySystem *system = engine->system;
    const Range steps = engine->steps;
    double checked = clock_now();
    for (; system->step < step; is_open = true) {
        engine->fraction = (double)(system->step - steps.begin) / (double)range_length(steps);
        if (!open_step(engine, is_open, step, error) || !find_forces(engine, step, error))
            return false;
        if (clock_now() - checked > FAULT_CHECK_SECONDS) {
            if (!has_no_fault(engine, error))
                return false;
            checked = clock_now();
        }
    }
    return close_step(engine, is_open, error) && has_no_fault(engine, error);
}

bool engine_advance(NbodyEngine *engine, int64_t step, Error *error) {
    return advance(engine, false, step, error);
}

bool engine_fetch(NbodyEngine *engine, Error *error) {
    return copy(engine, engine->system->bodies, engine->device->arrays.bodies,
                (size_t)engine->system->count * sizeof(Body), error);
}

static Body *read_bodies(NbodyEngine *engine, const Body *from, Error *error) {
    const size_t count = (size_t)engine->system->count;
    Body *bodies = memory_for_data(count, sizeof(Body), error);
    if (!bodies || copy(engine, bodies, from, count * sizeof(Body), error))
        return bodies;
    free(bodies);
    return NULL;
}

Body *engine_saved_bodies(NbodyEngine *engine, Error *error) {
    return read_bodies(engine, engine->device->arrays.saved, error);
}

bool engine_redo_singly(NbodyEngine *engine, bool *same, Error *error) {
    NbodySystem *system = engine->system;
    NbodyDevice *device = engine->device;
    const size_t size = (size_t)system->count * sizeof(Body);
    const int most = device->most_fused;
    *same = true;
    if (most <= 1 || engine->saved_step < 0)
        return true;
    device->most_fused = 1;
    system->step = engine->saved_step;
    engine->saved_step = -1;
    const bool ok = copy(engine, device->arrays.bodies, device->arrays.saved, size, error) &&
                    close_step(engine, false, error) && find_forces(engine, system->step, error) &&
                    advance(engine, engine->saved_is_open, engine->steps.end, error);
    device->most_fused = most;
    AUTO_FREE void *again = ok ? read_bodies(engine, device->arrays.bodies, error) : NULL;
    *same = again && memcmp(again, system->bodies, size) == 0;
    return again;
}

/* The first `parts` of every body's sums, side by side as doubles. */
static double *read_sums(NbodyEngine *engine, const void *sums, int parts, Error *error) {
    const NbodySystem *system = engine->system;
    const size_t size = nbody_sums_size(&engine->plan);
    AUTO_FREE void *raw = memory_for_data(1, size, error);
    if (!raw || !copy(engine, raw, sums, size, error))
        return NULL;
    double *values = memory_for_data((size_t)system->count, (size_t)parts * sizeof(double), error);
    for (int i = 0; values && i < system->count * parts; i++) {
        values[i] = real_get(raw, nbody_at(i / parts, SUM_PARTS, i % parts), system->single);
        if (!isfinite(values[i])) {
            fail_at(nbody_fault(system->step, i / parts), system, error);
            free(values);
            return NULL;
        }
    }
    return values;
}

bool engine_potential(NbodyEngine *engine, double *energy, Error *error) {
    const NbodySystem *system = engine->system;
    if (!evaluate(engine, LAW_POTENTIAL, error))
        return false;
    AUTO_FREE double *potentials = read_sums(engine, engine->device->partial, 1, error);
    if (!potentials)
        return false;
    long double sum = 0;
    for (int i = 0; i < system->count; i++)
        sum += system->bodies[i].mass * potentials[i];
    *energy =
        (double)(-sum / 2 * system->gravity * system->frame.per_length / system->frame.per_mass);
    return true;
}

double *engine_forces(NbodyEngine *engine, Error *error) {
    return read_sums(engine, engine->device->arrays.forces, SUM_PARTS, error);
}
