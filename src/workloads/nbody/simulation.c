#include "workloads/nbody/simulation.h"

#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "workloads/mpi/team.h"
#include "workloads/nbody/pictures.h"
#include "workloads/nbody/settings.h"

#include <stdlib.h>

static void free_history(NbodyHistory *history) {
    json_decref(history->layout);
    json_decref(history->shares);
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
static bool load_and_start(Simulation *simulation, Task *task, Error *error) {
    NbodySystem *system = &simulation->system;
    const Range own = simulation->engine->evaluator->schedule.bodies;
    system->first = (int)own.begin, system->count = (int)range_length(own);
    return (task->checkpoint ? snapshot_read_bodies(task->checkpoint, system, error)
                             : nbody_load(task, system, error)) &&
           engine_start(simulation->engine, error);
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

static bool create_engine(Simulation *simulation, Task *task, Error *error) {
    double wanted = nbody_blocks_wanted(task->gpu ? &task->gpu->info : NULL, task->threads);
    team_sum(task, &wanted, 1);
    NbodyPlan plan =
        nbody_plan(simulation->system.total, simulation->system.single, task->ranks, wanted);
    AUTO_FREE int *nodes = find_nodes(task);
    choose_shares(&simulation->history, task, &plan, nodes[task->rank]);
    AUTO_FREE double *shares = memory_zeroed((size_t)task->ranks, sizeof *shares);
    for (int rank = 0; rank < task->ranks; rank++)
        shares[rank] =
            task->trial
                ? 1
                : json_number_value(json_array_get(simulation->history.shares, (size_t)rank));
    AUTO_DIVISION Division division =
        division_create(plan.tiling.tiles, task->ranks, nodes, shares);
    const Schedule schedule = schedule_create(&plan, &division, task->rank);
    if (!(simulation->engine = engine_create(task, plan, schedule, &simulation->system, error)))
        return false;
    Range steps = {simulation->system.step, nbody_settings(task->settings)->steps};
    simulation->engine->steps = steps;
    task->skipped_work = steps.begin > 0 ? (double)steps.begin / (double)steps.end : 0;
    return true;
}

bool simulation_measure(Simulation *simulation, Task *task, NbodyTotals *totals, Error *error) {
    *totals = system_totals(&simulation->system);
    if (!engine_potential(simulation->engine, &totals->potential, error))
        return false;
    team_sum(task, (double *)totals, sizeof *totals / sizeof(double));
    return isfinite(totals_energy(totals) + totals->motion) ||
           fail(error,
                "the energy at step %lld is too large for double precision; check the units "
                "of the bodies, gravity and dt",
                (long long)simulation->system.step);
}

bool simulation_start(Simulation *simulation, Task *task, Error *error) {
    simulation->energies = task->checkpoint ? json_array() : json_pack("[[f f]]", 0.0, 0.0);
    return load_state(&simulation->system, task, &simulation->history, error) &&
           create_engine(simulation, task, error) && load_and_start(simulation, task, error) &&
           (task->checkpoint ||
            simulation_measure(simulation, task, &simulation->history.start, error));
}

bool simulation_restart(Simulation *simulation, Task *task, Error *error) {
    NbodyHistory known = {0};
    bool ok = load_state(&simulation->system, task, &known, error) &&
              load_and_start(simulation, task, error);
    free_history(&known);
    return ok;
}

void simulation_free(Simulation *simulation) {
    engine_destroy(simulation->engine);
    free_history(&simulation->history);
    json_decref(simulation->energies);
    free(simulation->system.bodies);
}

void simulation_note_energy(Simulation *simulation, const NbodyTotals *now) {
    NbodyHistory *history = &simulation->history;
    history->largest_drift =
        fmax(history->largest_drift, totals_energy_drift(&history->start, now));
    pictures_note_energy(simulation->energies, &simulation->system, simulation->engine->steps.end,
                         &history->start, now);
}

bool simulation_measure_and_snapshot(Simulation *simulation, Task *task, Error *error) {
    const Uncounted uncounted = team_begin_uncounted(task);
    NbodyTotals now;
    if (!engine_fetch(simulation->engine, error) ||
        !simulation_measure(simulation, task, &now, error))
        return false;
    simulation_note_energy(simulation, &now);
    if (nbody_settings(task->settings)->snapshot_every != NONE) {
        int digits = snprintf(NULL, 0, "%lld", (long long)simulation->engine->steps.end);
        AUTO_FREE char *name = text_format("snapshot-%0*lld.txt", digits > 6 ? digits : 6,
                                           (long long)simulation->system.step);
        AUTO_FREE char *path = task->rank == 0 ? text_format("%s/%s", task->folder, name) : NULL;
        if (!snapshot_write(task, path, &simulation->system, &now, &simulation->history, error))
            return false;
        if (task->rank == 0)
            task->publish(task, name, true);
    }
    team_end_uncounted(task, uncounted);
    return true;
}
