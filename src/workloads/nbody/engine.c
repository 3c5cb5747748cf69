#include "workloads/nbody/engine.h"

#include "base/clock.h"
#include "base/memory.h"
#include "workloads/mpi/team.h"

#include <stdlib.h>
#include <string.h>

/* Looking for a fault drains the GPU's queue, so it is done only about this often. */
#define FAULT_CHECK_SECONDS 0.5

NbodyEngine *engine_create(Task *task, NbodyPlan plan, Schedule schedule, NbodySystem *system,
                           Error *error) {
    task->idle = schedule.blocks == 0;
    Evaluator *evaluator = evaluator_create(task, plan, schedule, error);
    if (!evaluator)
        return NULL;
    NbodyEngine *engine = memory_zeroed(1, sizeof *engine);
    *engine = (NbodyEngine){.task = task, .system = system, .evaluator = evaluator};
    return engine;
}

void engine_destroy(NbodyEngine *engine) {
    if (!engine)
        return;
    evaluator_destroy(engine->evaluator);
    free(engine);
}

static NbodyDevice *device_of(const NbodyEngine *engine) {
    return engine->evaluator->device;
}

static bool move_bodies(NbodyEngine *engine, const NbodyMove *move, Error *error) {
    return engine->evaluator->backend->move(device_of(engine), move, error);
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
    return move_bodies(engine, &move, error);
}

/* The bodies are saved before the launch that takes the checked step. If a launch of fused steps
 * would take only that one, they are saved a launch earlier, so that a move inside a launch is
 * checked too. */
static bool is_time_to_save(const NbodyEngine *engine, int64_t stop) {
    const int most = device_of(engine)->most_fused;
    const int64_t step = engine->system->step, end = engine->checked_step;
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
    return move_bodies(engine, &move, error);
}

/* With fused steps this also advances towards `last_step`, and finds the forces where it stops. */
static bool find_forces(NbodyEngine *engine, int64_t last_step, Error *error) {
    NbodySystem *system = engine->system;
    NbodyDevice *device = device_of(engine);
    if (!device->most_fused)
        return evaluator_run(engine->evaluator, LAW_FORCE, NBODY_FORCES, error);
    const NbodyFusedSteps fused = {
        (int)fmin(device->most_fused, (double)(last_step - system->step + 1)),
        next_move(system, true, true), system->frame};
    system->step += fused.evaluations - 1;
    engine->task->progress(engine->task, engine->evaluator->progress);
    return engine->evaluator->backend->fuse(device, &fused, error) &&
           evaluator_wait(engine->evaluator, device->depth, error);
}

/* A rank without bodies has nothing to copy. */
static bool write_array(NbodyEngine *engine, NbodyArray to, size_t offset, const void *from,
                        size_t size, Error *error) {
    return size == 0 ||
           engine->evaluator->backend->write(device_of(engine), to, offset, from, size, error);
}

static bool read_array(NbodyEngine *engine, void *to, NbodyArray from, size_t size, Error *error) {
    return size == 0 || engine->evaluator->backend->read(device_of(engine), to, from, size, error);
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

/* All ranks report the same fault: the first, which caused the others. */
static bool has_no_fault(NbodyEngine *engine, Error *error) {
    uint64_t fault;
    if (!evaluator_wait(engine->evaluator, 0, error) ||
        !read_array(engine, &fault, NBODY_FAULT, sizeof fault, error))
        return false;
    if (fault != NBODY_NO_FAULT)
        fault += (uint64_t)engine->system->first;
    fault = team_least(engine->task, fault);
    return fault == NBODY_NO_FAULT || fail_at(fault, engine->system, error);
}

/* In steps and not by the clock, since the ranks look together. */
static void set_fault_interval(NbodyEngine *engine, int64_t steps, double seconds) {
    team_max(engine->task, &seconds, 1);
    engine->fault_interval =
        (int64_t)ceil(FAULT_CHECK_SECONDS * (double)steps / fmax(seconds, 1e-6));
}

/* Only the last tile has padding. Its real points are overwritten later. */
static bool pad_points(NbodyEngine *engine, Error *error) {
    const NbodyPlan *plan = &engine->evaluator->plan;
    const int tiles = device_of(engine)->shape.tiling.tiles;
    const size_t size = nbody_points_size(plan, 1);
    AUTO_FREE void *tile = memory_zeroed(size, 1);
    for (int i = 0; i < plan->tiling.tile * 3; i++)
        real_set(tile, nbody_at(i / 3, POINT_PARTS, i % 3), plan->single, NBODY_FAR_AWAY);
    return tiles == 0 ||
           write_array(engine, NBODY_POINTS, (size_t)(tiles - 1) * size, tile, size, error);
}

static bool share_masses(NbodyEngine *engine, Error *error) {
    NbodyMove move = next_move(engine->system, false, false);
    move.shares_masses = true;
    return move_bodies(engine, &move, error) && evaluator_prepare(engine->evaluator, error);
}

bool engine_start(NbodyEngine *engine, Error *error) {
    const NbodySystem *system = engine->system;
    const uint64_t no_fault = NBODY_NO_FAULT;
    device_of(engine)->shape.softening_squared = system_softening_squared(system);
    engine->evaluator->progress = engine->evaluator->progress_span = 0;
    engine->checked_step = engine->steps.end;
    engine->saved_step = -1;
    if (!write_array(engine, NBODY_BODIES, 0, system->bodies, (size_t)system->count * sizeof(Body),
                     error) ||
        !write_array(engine, NBODY_FAULT, 0, &no_fault, sizeof no_fault, error) ||
        !pad_points(engine, error) || !share_masses(engine, error))
        return false;
    const double start = clock_now();
    if (!close_step(engine, false, error) || !find_forces(engine, system->step, error) ||
        !evaluator_wait(engine->evaluator, 0, error))
        return false;
    set_fault_interval(engine, 1, clock_now() - start);
    return true;
}

static void set_progress(NbodyEngine *engine, bool is_stepping) {
    const double steps = fmax((double)range_length(engine->steps), 1);
    engine->evaluator->progress = (double)(engine->system->step - engine->steps.begin) / steps;
    engine->evaluator->progress_span = is_stepping / steps;
}

static bool advance(NbodyEngine *engine, bool is_open, int64_t step, Error *error) {
    NbodySystem *system = engine->system;
    double checked_time = clock_now();
    for (int64_t checked = system->step; system->step < step; is_open = true) {
        set_progress(engine, true);
        if (!open_step(engine, is_open, step, error) || !find_forces(engine, step, error))
            return false;
        if (system->step - checked < engine->fault_interval)
            continue;
        if (!has_no_fault(engine, error))
            return false;
        set_fault_interval(engine, system->step - checked, clock_now() - checked_time);
        checked = system->step, checked_time = clock_now();
    }
    set_progress(engine, false);
    return close_step(engine, is_open, error) && has_no_fault(engine, error);
}

bool engine_advance(NbodyEngine *engine, int64_t step, Error *error) {
    return advance(engine, false, step, error);
}

bool engine_fetch(NbodyEngine *engine, Error *error) {
    return read_array(engine, engine->system->bodies, NBODY_BODIES,
                      (size_t)engine->system->count * sizeof(Body), error);
}

static Body *read_bodies(NbodyEngine *engine, NbodyArray from, Error *error) {
    const size_t count = (size_t)engine->system->count;
    Body *bodies = memory_for_data(count, sizeof(Body), error);
    if (!bodies || read_array(engine, bodies, from, count * sizeof(Body), error))
        return bodies;
    free(bodies);
    return NULL;
}

Body *engine_saved_bodies(NbodyEngine *engine, Error *error) {
    return read_bodies(engine, NBODY_SAVED, error);
}

bool engine_redo_singly(NbodyEngine *engine, bool *same, Error *error) {
    NbodySystem *system = engine->system;
    NbodyDevice *device = device_of(engine);
    const size_t size = (size_t)system->count * sizeof(Body);
    const int most = device->most_fused;
    *same = true;
    if (most <= 1 || engine->saved_step < 0)
        return true;
    device->most_fused = 1;
    system->step = engine->saved_step;
    engine->saved_step = -1;
    AUTO_FREE Body *saved = engine_saved_bodies(engine, error);
    const bool ok = saved && write_array(engine, NBODY_BODIES, 0, saved, size, error) &&
                    close_step(engine, false, error) && find_forces(engine, system->step, error) &&
                    advance(engine, engine->saved_is_open, engine->checked_step, error);
    device->most_fused = most;
    AUTO_FREE void *again = ok ? read_bodies(engine, NBODY_BODIES, error) : NULL;
    *same = again && memcmp(again, system->bodies, size) == 0;
    return again;
}

/* The first `parts` of every body's sums, side by side as doubles. */
static double *read_sums(NbodyEngine *engine, NbodyArray sums, int parts, Error *error) {
    const NbodySystem *system = engine->system;
    const size_t size = nbody_array_size(&device_of(engine)->shape, sums);
    AUTO_FREE void *raw = memory_for_data(1, size, error);
    if (!raw || !read_array(engine, raw, sums, size, error))
        return NULL;
    double *values = memory_for_data((size_t)system->count, (size_t)parts * sizeof(double), error);
    for (int i = 0; values && i < system->count * parts; i++) {
        values[i] = real_get(raw, nbody_at(i / parts, SUM_PARTS, i % parts), system->single);
        if (!isfinite(values[i])) {
            fail_at(nbody_fault(system->step, system->first + i / parts), system, error);
            free(values);
            return NULL;
        }
    }
    return values;
}

bool engine_potential(NbodyEngine *engine, double *energy, Error *error) {
    const NbodySystem *system = engine->system;
    if (!evaluator_run(engine->evaluator, LAW_POTENTIAL, NBODY_POTENTIALS, error))
        return false;
    AUTO_FREE double *potentials = read_sums(engine, NBODY_POTENTIALS, 1, error);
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
    return read_sums(engine, NBODY_FORCES, SUM_PARTS, error);
}
