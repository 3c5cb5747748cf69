#include "workloads/nbody/pictures.h"

#include "base/memory.h"

/* Measuring the energy costs about a step, so it adds 2% at most, and that is not timed. */
enum { MOST_ENERGIES = 50, LEAST_INTERVAL = 50 };

const Picture nbody_pictures[] = {
    {.field = "positions",
     .title = "Bodies at the end",
     .x_label = "x",
     .y_label = "y",
     .is_map = true,
     .frames_field = "frames",
     .motion_title = "Bodies in motion",
     .start_field = "resumed_from_step"},
    {.field = "energies",
     .title = "Energy over time",
     .x_label = "simulated time",
     .y_label = "relative change",
     .start_field = "resumed_from_step"},
    {0},
};

int64_t pictures_energy_interval(int64_t steps) {
    return steps / MOST_ENERGIES > LEAST_INTERVAL ? steps / MOST_ENERGIES : LEAST_INTERVAL;
}

void pictures_note_energy(json_t *energies, const NbodySystem *system, int64_t steps,
                          const NbodyTotals *start, const NbodyTotals *now) {
    double time = (double)system->step * system->dt;
    double gap = system->step < steps ? (double)steps * system->dt / (2 * MOST_ENERGIES) : 0;
    const json_t *last = json_array_get(energies, json_array_size(energies) - 1);
    if (fabs(time) - fabs(json_number_value(json_array_get(last, 0))) <= fabs(gap))
        return;
    double change =
        copysign(totals_energy_drift(start, now), totals_energy(now) - totals_energy(start));
    json_array_append_new(energies, json_pack("[f f]", time, change));
}

void pictures_record(json_t *extra, const NbodySystem *sample, json_t *energies) {
    json_t *positions = json_array();
    for (int i = 0; i < sample->count; i++) {
        const double *position = sample->bodies[i].position;
        json_array_append_new(positions, json_pack("[f f]", position[0], position[1]));
    }
    json_object_set_new(extra, "positions", positions);
    json_object_set(extra, "energies", energies);
}

json_t *pictures_frame(const NbodySystem *sample) {
    AUTO_FREE Position *points = memory_zeroed((size_t)sample->count, sizeof *points);
    for (int i = 0; i < sample->count; i++)
        points[i] = (Position){sample->bodies[i].position[0], sample->bodies[i].position[1]};
    return frame_save((Frame){(double)sample->step * sample->dt, points, sample->count});
}

void pictures_record_frames(json_t *extra, json_t *frames) {
    if (frames)
        json_object_set(extra, "frames", frames);
}
