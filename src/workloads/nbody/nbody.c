#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "workloads/mpi/team.h"
#include "workloads/nbody/check.h"
#include "workloads/nbody/collect.h"
#include "workloads/nbody/engine.h"
#include "workloads/nbody/frames.h"
#include "workloads/nbody/pictures.h"
#include "workloads/nbody/settings.h"
#include "workloads/nbody/snapshot.h"
#include "workloads/random.h"

#include <stdlib.h>
#include <string.h>

#define LARGE_ROUNDING 1e-3
#define LARGE_DRIFT 1e-3
#define VERY_LARGE_DRIFT 0.1

enum { TRIAL_STEPS = 4 };

typedef struct {
    NbodySystem system;
    NbodyHistory history;
    NbodyEngine *engine;
    json_t *energies; /* for the report */
    Frames frames;
    int repeats_ended;
    uint64_t first_digest; /* of the first repeat's last bodies */
    bool repeats_differ;
    Verdict earlier; /* of the earlier step that the first repeat checks */
} State;

static void free_history(NbodyHistory *history) {
    json_decref(history->layout);
    json_decref(history->shares);
}

static void destroy(void *opaque) {
    State *state = opaque;
    engine_destroy(state->engine);
    free_history(&state->history);
    json_decref(state->energies);
    json_decref(state->frames.taken);
    free(state->system.bodies);
    free(state);
}

/* Puts the system at the run's first step, still without bodies. A resumed run gets its history. */
static bool load_state(NbodySystem *system, const Task *task, NbodyHistory *history, Error *error) {
    free(system->bodies);
    *system = nbody_system(task->settings);
    if (!task->checkpoint)
        return true;
    return snapshot_read_state(task->checkpoint, system, history, error) &&
           (system->step <= nbody_settings(task->settings)->steps ||
            fail(error, "cannot resume from %s: it is past the job's last step", task->checkpoint));
}

/* Loads the rank's own bodies, and starts the engine on them. */
static bool load_and_start(State *state, Task *task, Error *error) {
    NbodySystem *system = &state->system;
    const Range own = state->engine->evaluator->schedule.bodies;
    system->first = (int)own.begin, system->count = (int)range_length(own);
    return (task->checkpoint ? snapshot_read_bodies(task->checkpoint, system, error)
                             : nbody_load(task, system, error)) &&
           engine_start(state->engine, error);
}

/* For each rank, the lowest rank on its node. Boards cloned from one image may have one name. */
static int *find_nodes(Task *task) {
    Error unused;
    AUTO_FREE char *boot = file_read("/proc/sys/kernel/random/boot_id", 64, NULL, &unused);
    AUTO_FREE char *identity = text_format("%s %s", machine_name(), boot ? boot : "");
    json_auto_t *name = json_text(identity), *names = team_gather_json(task, name);
    int *nodes = memory_zeroed((size_t)task->ranks, sizeof *nodes);
    for (int rank = 0; rank < task->ranks; rank++)
        while (!json_equal(json_array_get(names, (size_t)nodes[rank]),
                           json_array_get(names, (size_t)rank)))
            nodes[rank]++;
    return nodes;
}

static json_t *describe_layout(Task *task, const NbodyPlan *plan, int node) {
    json_auto_t *mine = json_pack(
        "{so si si}", "device", json_text(task->gpu ? task->gpu->info.name : isa_name(isa_best())),
        "threads", task->threads, "node", node);
    /* Fused steps add in another order, and a board's power mode can decide whether they are used.
     * The key's name is part of the snapshots' format. */
    if (task->gpu)
        json_object_set_new(mine, "leaps",
                            json_boolean(plan->is_small && nbody_gpu_can_fuse(task->gpu)));
    if (task->gpu && task->gpu->info.api != GPU_CUDA)
        json_set_text(mine, "api", label_word(GPU_API_WORDS, task->gpu->info.api).text);
    /* Snapshots without this key come from ranks that each held all bodies, and added otherwise. */
    if (task->ranks > 1)
        json_object_set_new(mine, "owns_group", json_true());
    return json_pack("{ss si so}", "version", CLUSTERRUN_VERSION, "tile", plan->tiling.tile,
                     "ranks", team_gather_json(task, mine));
}

/* A run that resumes on the snapshot's layout keeps the snapshot's shares. Measuring them again
 * would give slightly different ones, and so different bits. */
static void choose_shares(NbodyHistory *history, Task *task, const NbodyPlan *plan, int node) {
    json_auto_t *layout = describe_layout(task, plan, node);
    if (json_equal(layout, history->layout) &&
        json_array_size(history->shares) == (size_t)task->ranks)
        return;
    if (task->checkpoint)
        task_warn(task,
                  "the snapshot was made on another layout of ranks and devices, or by another "
                  "version, so the bits may differ from an unbroken run's");
    free_history(history);
    history->layout = json_incref(layout);
    history->shares = json_array();
    for (int rank = 0; rank < task->ranks; rank++)
        json_array_append_new(history->shares, json_real(task->shares[rank]));
}

static bool create_engine(State *state, Task *task, Error *error) {
    double wanted = nbody_blocks_wanted(task->gpu ? &task->gpu->info : NULL, task->threads);
    team_sum(task, &wanted, 1);
    NbodyPlan plan = nbody_plan(state->system.total, state->system.single, task->ranks, wanted);
    AUTO_FREE int *nodes = find_nodes(task);
    choose_shares(&state->history, task, &plan, nodes[task->rank]);
    AUTO_FREE double *shares = memory_zeroed((size_t)task->ranks, sizeof *shares);
    for (int rank = 0; rank < task->ranks; rank++)
        shares[rank] = task->trial
                           ? 1
                           : json_number_value(json_array_get(state->history.shares, (size_t)rank));
    AUTO_DIVISION Division division =
        division_create(plan.tiling.tiles, task->ranks, nodes, shares);
    const Schedule schedule = schedule_create(&plan, &division, task->rank);
    if (!(state->engine = engine_create(task, plan, schedule, &state->system, error)))
        return false;
    Range steps = {state->system.step, nbody_settings(task->settings)->steps};
    state->engine->steps = steps;
    task->skipped_work = steps.begin > 0 ? (double)steps.begin / (double)steps.end : 0;
    return true;
}

/* The energies and momentum of the bodies as last fetched. */
static bool measure(State *state, Task *task, NbodyTotals *totals, Error *error) {
    *totals = system_totals(&state->system);
    if (!engine_potential(state->engine, &totals->potential, error))
        return false;
    team_sum(task, (double *)totals, sizeof *totals / sizeof(double));
    return isfinite(totals_energy(totals) + totals->motion) ||
           fail(error,
                "the energy at step %lld is too large for double precision; check the units "
                "of the bodies, gravity and dt",
                (long long)state->system.step);
}

static void shorten(Settings *settings) {
    nbody_settings(settings)->steps = TRIAL_STEPS;
    nbody_settings(settings)->snapshot_every = NONE;
}

static void *create(Task *task, Error *error) {
    State *state = memory_zeroed(1, sizeof *state);
    state->earlier.passed = true;
    state->energies = task->checkpoint ? json_array() : json_pack("[[f f]]", 0.0, 0.0);
    if (load_state(&state->system, task, &state->history, error) &&
        create_engine(state, task, error) && load_and_start(state, task, error) &&
        (task->checkpoint || measure(state, task, &state->history.start, error)))
        return state;
    destroy(state);
    return NULL;
}

static bool restart(State *state, Task *task, Error *error) {
    NbodyHistory known = {0};
    bool ok = load_state(&state->system, task, &known, error) && load_and_start(state, task, error);
    free_history(&known);
    return ok;
}

/* Every repeat must end with the bits of the checked ones. Call it after engine_fetch. */
static void compare_repeat(State *state) {
    const NbodySystem *system = &state->system;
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
    if (!engine_fetch(state->engine, error))
        return false;
    compare_repeat(state);
    return restart(state, task, error);
}

static void note_energy(State *state, const NbodyTotals *now) {
    NbodyHistory *history = &state->history;
    history->largest_drift =
        fmax(history->largest_drift, totals_energy_drift(&history->start, now));
    pictures_note_energy(state->energies, &state->system, state->engine->steps.end, &history->start,
                         now);
}

/* Measures the energy and, if the job wants them, writes a snapshot. */
static bool measure_and_snapshot(State *state, Task *task, Error *error) {
    const Uncounted uncounted = team_begin_uncounted(task);
    NbodyTotals now;
    if (!engine_fetch(state->engine, error) || !measure(state, task, &now, error))
        return false;
    note_energy(state, &now);
    if (nbody_settings(task->settings)->snapshot_every != NONE) {
        int digits = snprintf(NULL, 0, "%lld", (long long)state->engine->steps.end);
        AUTO_FREE char *name = text_format("snapshot-%0*lld.txt", digits > 6 ? digits : 6,
                                           (long long)state->system.step);
        AUTO_FREE char *path = task->rank == 0 ? text_format("%s/%s", task->folder, name) : NULL;
        if (!snapshot_write(task, path, &state->system, &now, &state->history, error))
            return false;
        if (task->rank == 0)
            task->publish(task, name, true);
    }
    team_end_uncounted(task, uncounted);
    return true;
}

/* Sets `passed`, on every rank alike, by the forces and the step just taken. */
static bool check_arithmetic(State *state, Task *task, Verdict *verdict, NbodyErrors *errors,
                             Error *error) {
    NbodyEngine *engine = state->engine;
    const NbodySystem *system = &state->system;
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
    NbodyEngine *engine = state->engine;
    NbodyErrors errors;
    state->earlier.passed = false;
    if (!engine_fetch(engine, error) ||
        !check_arithmetic(state, task, &state->earlier, &errors, error))
        return false;
    error_prefix(&state->earlier.why_not, "at step %lld", (long long)engine->checked_step);
    engine->checked_step = engine->steps.end;
    engine->saved_step = -1;
    team_end_uncounted(task, uncounted);
    return true;
}

static bool run(void *opaque, Task *task, Error *error) {
    State *state = opaque;
    NbodyEngine *engine = state->engine;
    const NbodySettings *settings = nbody_settings(task->settings);
    const int64_t every = settings->snapshot_every, last = engine->steps.end;
    const int64_t interval = every != NONE ? every : pictures_energy_interval(last);
    const uint64_t steps = (uint64_t)range_length(engine->steps);
    if (state->repeats_ended == 0 && steps > 1 && !task->trial)
        engine->checked_step =
            last - 1 - (int64_t)(random_bits((uint64_t)settings->seed, steps) % (steps - 1));
    while (state->system.step < last) {
        const int64_t due = (state->system.step / interval + 1) * interval;
        const int64_t stop = due < engine->checked_step ? due : engine->checked_step;
        if (!frames_advance(&state->frames, engine, stop, error) ||
            (stop == engine->checked_step && stop < last &&
             !check_earlier_step(state, task, error)) ||
            (stop == due && (stop < last || every != NONE) &&
             !measure_and_snapshot(state, task, error)))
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

static void record_answer(State *state, Task *task, const NbodyTotals *end, double force_error,
                          Verdict *verdict) {
    const NbodyTotals *start = &state->history.start;
    json_set_real(verdict->answer, "energy_start", totals_energy(start));
    json_set_real(verdict->answer, "energy_end", totals_energy(end));
    json_set_real(verdict->answer, "energy_drift", totals_energy_drift(start, end));
    json_set_real(verdict->answer, "force_error", force_error);
    json_set_real(verdict->answer, "momentum_drift", totals_momentum_drift(start, end));
    /* Not part of the answer, which must not depend on how often snapshots measure the energy. */
    json_set_real(verdict->extra, "largest_energy_drift", state->history.largest_drift);
    const NbodySystem sample = collect_sample(task, &state->system, PICTURES_MOST_BODIES);
    pictures_record(verdict->extra, &sample, state->energies);
    free(sample.bodies);
    if (task->checkpoint)
        json_set_count(verdict->extra, "resumed_from_step", state->engine->steps.begin);
}

/* Says what a passed check does not cover. */
static void add_caveats(const State *state, Task *task, double rounding, Verdict *verdict) {
    const NbodySystem *system = &state->system;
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
    if (state->history.largest_drift > VERY_LARGE_DRIFT)
        error_set(&verdict->remark,
                  "the arithmetic is right, but the orbits are not (energy off by up to %s); use "
                  "a smaller dt, or more softening",
                  label_rate(state->history.largest_drift).text);
}

/* A replay leaves the timed run's bodies as they are, for the output. */
static bool record_frames(State *state, Task *task, Verdict *verdict, Error *error) {
    bool ok = true;
    if (state->frames.mode == FRAMES_IN_REPLAY) {
        const NbodySystem timed = state->system;
        state->system.bodies = NULL;
        ok = restart(state, task, error) && frames_replay(&state->frames, state->engine, error);
        free(state->system.bodies);
        state->system = timed;
    }
    pictures_record_frames(verdict->extra, state->frames.taken);
    return ok;
}

static bool check(void *opaque, Task *task, Verdict *verdict, Error *error) {
    State *state = opaque;
    const NbodySystem *system = &state->system;
    NbodyTotals end;
    NbodyErrors errors;
    if (!engine_fetch(state->engine, error) || !measure(state, task, &end, error) ||
        !check_arithmetic(state, task, verdict, &errors, error))
        return false;
    compare_repeat(state);
    verdict->passed = verdict->passed && other_steps_are_right(state, task, &verdict->why_not);
    note_energy(state, &end);
    record_answer(state, task, &end, errors.force, verdict);
    if (!verdict->passed)
        return true;
    if (!record_frames(state, task, verdict, error))
        return false;
    add_caveats(state, task, errors.rounding, verdict);
    verdict->passed =
        drift_is_allowed(task, totals_energy_drift(&state->history.start, &end), &verdict->why_not);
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
