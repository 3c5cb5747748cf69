/* The workload: it times a simulation, and judges the result. */
#include "base/memory.h"
#include "base/number.h"
#include "workloads/mpi/team.h"
#include "workloads/nbody/check.h"
#include "workloads/nbody/collect.h"
#include "workloads/nbody/frames.h"
#include "workloads/nbody/pictures.h"
#include "workloads/nbody/settings.h"
#include "workloads/nbody/simulation.h"
#include "workloads/random.h"

#include <stdlib.h>
#include <string.h>

#define LARGE_ROUNDING 1e-3
#define LARGE_DRIFT 1e-3
#define VERY_LARGE_DRIFT 0.1

enum { TRIAL_STEPS = 4 };

typedef struct {
    Simulation simulation;
    Frames frames;
    int repeats_ended;
    uint64_t first_digest; /* of the first repeat's last bodies */
    bool repeats_differ;
    Verdict earlier; /* of the earlier step that the first repeat checks */
} State;

static void destroy(void *opaque) {
    State *state = opaque;
    simulation_free(&state->simulation);
    json_decref(state->frames.taken);
    free(state);
}

static void shorten(Settings *settings) {
    nbody_settings(settings)->steps = TRIAL_STEPS;
    nbody_settings(settings)->snapshot_every = NONE;
}

static void *create(Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    state->earlier.passed = true;
    if (simulation_start(&state->simulation, task, error))
        return state;
    destroy(state);
    return NULL;
}

/* Every repeat must end with the bits of the checked ones. Call it after engine_fetch. */
static void compare_repeat(State *state) {
    const NbodySystem *system = &state->simulation.system;
    uint64_t digest = (uint64_t)system->step, word;
    for (size_t at = 0; at < (size_t)system->count * sizeof(Body); at += sizeof word) {
        memcpy(&word, (const char *)system->bodies + at, sizeof word);
        digest += random_bits(word, at);
    }
    if (state->repeats_ended++ == 0)
        state->first_digest = digest;
    state->repeats_differ |= digest != state->first_digest;
}

static bool reset(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    if (!engine_fetch(state->simulation.engine, error))
        return false;
    compare_repeat(state);
    return simulation_restart(&state->simulation, task, error);
}

/* Sets `passed`, on every rank alike, by the forces and the step just taken. */
static bool check_arithmetic(NbodyEngine *engine, Task *task, Verdict *verdict, NbodyErrors *errors,
                             Error *error) {
    const NbodySystem *system = engine->system;
    const bool has_steps = range_length(engine->steps) > 0;
    bool same_bits;
    AUTO_FREE double *forces = engine_forces(engine, error);
    if (!forces || !engine_redo_singly(engine, &same_bits, error))
        return false;
    AUTO_FREE Body *before = has_steps ? engine_saved_bodies(engine, error) : NULL;
    const NbodyEvidence evidence = {.end = system,
                                    .forces = forces,
                                    .before = before,
                                    .is_open = engine->saved_is_open,
                                    .tile = engine->evaluator->plan.tiling.tile,
                                    .seed = (uint64_t)nbody_settings(task->settings)->seed};
    if ((has_steps && !before) || !nbody_find_errors(task, &evidence, errors, error))
        return false;
    if (has_steps && engine->saved_step != engine->checked_step - 1)
        error_set(&verdict->why_not, "the last step was not taken");
    else if (!same_bits)
        error_set(&verdict->why_not,
                  "the steps of the last launch end elsewhere when they are taken one by one");
    else
        verdict->passed = nbody_errors_are_allowed(errors, system->single, &verdict->why_not);
    return true;
}

/* Checks the step that the first repeat has just taken, outside the timing. */
static bool check_earlier_step(State *state, Task *task, Error *error) {
    const Uncounted uncounted = team_begin_uncounted(task);
    NbodyEngine *engine = state->simulation.engine;
    NbodyErrors errors;
    state->earlier.passed = false;
    if (!engine_fetch(engine, error) ||
        !check_arithmetic(engine, task, &state->earlier, &errors, error))
        return false;
    error_prefix(&state->earlier.why_not, "at step %lld", (long long)engine->checked_step);
    engine->checked_step = engine->steps.end;
    engine->saved_step = -1;
    team_end_uncounted(task, uncounted);
    return true;
}

static bool run(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    NbodyEngine *engine = state->simulation.engine;
    const NbodySettings *settings = nbody_settings(task->settings);
    const int64_t every = settings->snapshot_every, last = engine->steps.end;
    const int64_t interval = every != NONE ? every : pictures_energy_interval(last);
    const uint64_t steps = (uint64_t)range_length(engine->steps);
    if (state->repeats_ended == 0 && steps > 1 && !task->trial)
        engine->checked_step =
            last - 1 - (int64_t)(random_bits((uint64_t)settings->seed, steps) % (steps - 1));
    while (engine->system->step < last) {
        const int64_t due = (engine->system->step / interval + 1) * interval;
        const int64_t stop = due < engine->checked_step ? due : engine->checked_step;
        if (!frames_advance(&state->frames, engine, stop, error) ||
            (stop == engine->checked_step && stop < last &&
             !check_earlier_step(state, task, error)) ||
            (stop == due && (stop < last || every != NONE) &&
             !simulation_measure_and_snapshot(&state->simulation, task, error)))
            return false;
    }
    return true;
}

static bool other_steps_are_right(State *state, Task *task, Error *why_not) {
    double differ = state->repeats_differ;
    team_max(task, &differ, 1);
    return state->earlier.passed
               ? differ == 0 || fail(why_not, "the repeats do not all end with the same bodies")
               : fail(why_not, "%s", state->earlier.why_not.text);
}

static bool drift_is_allowed(Task *task, double drift, Error *why_not) {
    if (!isnan(nbody_settings(task->settings)->max_energy_drift)) {
        double most = nbody_settings(task->settings)->max_energy_drift;
        return drift <= most ||
               fail(why_not,
                    "the energy drifted by %s, past max_energy_drift (%s); use a smaller dt",
                    label_rate(drift).text, label_number(most).text);
    }
    if (drift > LARGE_DRIFT)
        task_warn(task,
                  "the energy drifted by %s of its value, so the orbits are inaccurate; use a "
                  "smaller dt, or more softening",
                  label_rate(drift).text);
    return true;
}

static void record_answer(const Simulation *simulation, Task *task, const NbodyTotals *end,
                          double force_error, Verdict *verdict) {
    const NbodyTotals *start = &simulation->history.start;
    json_set_real(verdict->answer, "energy_start", totals_energy(start));
    json_set_real(verdict->answer, "energy_end", totals_energy(end));
    json_set_real(verdict->answer, "energy_drift", totals_energy_drift(start, end));
    json_set_real(verdict->answer, "force_error", force_error);
    json_set_real(verdict->answer, "momentum_drift", totals_momentum_drift(start, end));
    /* Not part of the answer, which must not depend on how often snapshots measure the energy. */
    json_set_real(verdict->extra, "largest_energy_drift", simulation->history.largest_drift);
    const NbodySystem sample = collect_sample(task, &simulation->system, PICTURES_MOST_BODIES);
    pictures_record(verdict->extra, &sample, simulation->energies);
    free(sample.bodies);
    if (task->checkpoint)
        json_set_count(verdict->extra, "resumed_from_step", simulation->engine->steps.begin);
}

/* Says what a passed check does not cover. */
static void add_caveats(const Simulation *simulation, Task *task, double rounding,
                        Verdict *verdict) {
    const NbodySystem *system = &simulation->system;
    if (rounding > LARGE_ROUNDING)
        task_warn(task,
                  "some bodies are too close for single precision to tell their distance, which "
                  "puts their forces over 0.1%% off; use precision=double");
    for (int i = 0; i < system->count && !isnan(nbody_settings(task->settings)->max_energy_drift);
         i++) {
        if (system->bodies[i].mass > 0)
            continue;
        task_warn(task, "max_energy_drift does not cover bodies of mass 0, which have no energy");
        break;
    }
    if (simulation->history.largest_drift > VERY_LARGE_DRIFT)
        error_set(&verdict->remark,
                  "the arithmetic is right, but the orbits are not (energy off by up to %s); use "
                  "a smaller dt, or more softening",
                  label_rate(simulation->history.largest_drift).text);
}

/* A replay leaves the timed run's bodies as they are, for the output. */
static bool record_frames(State *state, Task *task, Verdict *verdict, Error *error) {
    Simulation *simulation = &state->simulation;
    bool ok = true;
    if (state->frames.mode == FRAMES_IN_REPLAY) {
        const NbodySystem timed = simulation->system;
        simulation->system.bodies = NULL;
        ok = simulation_restart(simulation, task, error) &&
             frames_replay(&state->frames, simulation->engine, error);
        free(simulation->system.bodies);
        simulation->system = timed;
    }
    pictures_record_frames(verdict->extra, state->frames.taken);
    return ok;
}

static bool check(void *opaque, Task *task, Verdict *verdict, Error *error) {
    State *state = opaque;
    Simulation *simulation = &state->simulation;
    const NbodySystem *system = &simulation->system;
    NbodyTotals end;
    NbodyErrors errors;
    if (!engine_fetch(simulation->engine, error) ||
        !simulation_measure(simulation, task, &end, error) ||
        !check_arithmetic(simulation->engine, task, verdict, &errors, error))
        return false;
    compare_repeat(state);
    verdict->passed = verdict->passed && other_steps_are_right(state, task, &verdict->why_not);
    simulation_note_energy(simulation, &end);
    record_answer(simulation, task, &end, errors.force, verdict);
    if (!verdict->passed)
        return true;
    if (!record_frames(state, task, verdict, error))
        return false;
    add_caveats(simulation, task, errors.rounding, verdict);
    verdict->passed = drift_is_allowed(task, totals_energy_drift(&simulation->history.start, &end),
                                       &verdict->why_not);
    /* A wrong answer must not replace a file. */
    const char *output = nbody_settings(task->settings)->output;
    return !verdict->passed || !output || collect_into_file(task, system, output, NULL, error);
}

static bool runs_on(const Settings *settings, const GpuInfo *gpu, Error *why_not) {
    return nbody_settings(settings)->precision == PRECISION_SINGLE ||
           gpu_has_fp64(gpu, "nbody without precision=single", why_not);
}

const Workload nbody_workload = {
    .name = "nbody",
    .summary = "Newtonian gravity between all pairs of bodies, by leapfrog",
    .keys = nbody_keys,
    .settings_size = sizeof(NbodySettings),
    .size_key = NAME_OF(NbodySettings, bodies),
    .tiny_job = "bodies=300 steps=2",
    .rate_unit = "interactions/s",
    .main_answer = "energy_drift",
    .growth = {NAME_OF(NbodySettings, bodies), 2},
    .traffic_power = 1,
    .pictures = nbody_pictures,
    .resolve = nbody_resolve,
    .most_ranks = nbody_most_ranks,
    .runs_on = runs_on,
    .memory = nbody_memory,
    .work = nbody_work,
    .shorten = shorten,
    .create = create,
    .reset = reset,
    .run = run,
    .check = check,
    .destroy = destroy,
};
