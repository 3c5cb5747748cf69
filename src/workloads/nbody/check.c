#include "workloads/nbody/check.h"

#include "base/memory.h"
#include "base/number.h"
#include "workloads/mpi/team.h"
#include "workloads/nbody/reference.h"
#include "workloads/random.h"

#include <stdlib.h>

enum { LEAST_SAMPLES = 64 };

/* A step and its replay each round a value at most four times, by half a unit in the last place. */
#define STEP_ROUNDING (4 * DBL_EPSILON)

typedef struct {
    int *bodies, count;
    double typical_force; /* the RMS over all bodies */
} Sample;

static double size_of(const double vector[3]) {
    return hypot(hypot(vector[0], vector[1]), vector[2]);
}

static double distance(const double a[3], const double b[3]) {
    return size_of((double[]){a[0] - b[0], a[1] - b[1], a[2] - b[2]});
}

/* Raises `worst` to error / scale. */
static void note(double *worst, double error, double scale) {
    const double ratio = error == 0 ? 0 : error / scale;
    *worst = isnan(ratio) ? INFINITY : fmax(*worst, ratio);
}

/* What a force's error is measured against. Where large terms cancel, as between two stars, a right
 * sum is still off by the terms' own rounding, which reaches a tenth of the tolerance. */
static double force_scale(const ReferenceSum *right, const Sample *sample) {
    return fmax(fmax(size_of(right->force), sample->typical_force), right->magnitude / 10);
}

/* One body or more of every tile, so that a missing pair of tiles always touches the sample. Also
 * both ends of the rank's bodies, and the one with the largest force: a wild value there would
 * raise the RMS and so hide all other errors. */
static Sample draw_sample(Task *task, const NbodyEvidence *evidence) {
    const int count = evidence->end->count, total = evidence->end->total;
    const uint64_t sequence = random_sequence(evidence->seed, (uint64_t)evidence->end->step);
    int stride = evidence->tile, strongest = 0;
    while (stride > 1 && total / stride < LEAST_SAMPLES)
        stride /= 2;
    double squares = 0, largest = 0;
    for (int i = 0; i < count; i++) {
        const double size = size_of(evidence->forces + 3 * i);
        squares += size * size;
        if (size > largest)
            largest = size, strongest = i;
    }
    team_sum(task, &squares, 1);
    Sample sample = {.bodies = memory_zeroed((size_t)(count / stride) + 4, sizeof(int)),
                     .typical_force = sqrt(squares / total)};
    for (int first = 0; first < count; first += stride) {
        const uint64_t choices = (uint64_t)fmin(stride, count - first);
        const int in_job = evidence->end->first + first;
        sample.bodies[sample.count++] =
            first + (int)(random_bits(sequence, (uint64_t)in_job) % choices);
    }
    if (count == 0)
        return sample;
    sample.bodies[sample.count++] = 0;
    sample.bodies[sample.count++] = count - 1;
    sample.bodies[sample.count++] = strongest;
    return sample;
}

/* The change of velocity in half a step, for a force of 1 in the kernels' units. The engine works
 * this out for itself, so that a mistake in either shows. */
static double half_kick(const NbodySystem *system) {
    const double per_length = system->frame.per_length;
    return system->gravity / system->frame.per_mass * (system->dt / 2) * per_length * per_length;
}

/* Each body must have drifted at its last velocity less the closing kick, and kept its mass. */
static double position_error(const NbodyEvidence *evidence) {
    const NbodySystem *end = evidence->end;
    const double kick = half_kick(end);
    double worst = 0;
    for (int i = 0; i < end->count; i++) {
        const Body *before = &evidence->before[i], *after = &end->bodies[i];
        for (int axis = 0; axis < 3; axis++) {
            const double closing = kick * evidence->forces[3 * i + axis];
            const double right =
                before->position[axis] + end->dt * (after->velocity[axis] - closing);
            const double speed = fabs(after->velocity[axis]) + fabs(closing);
            note(&worst, fabs(after->position[axis] - right),
                 STEP_ROUNDING * (fabs(right) + end->dt * (speed + DBL_MIN) + DBL_MIN));
        }
        note(&worst, fabs(after->mass - before->mass), 0);
    }
    return worst;
}

/* Replays the sample's kicks, with reference forces at both ends of the step. */
static bool find_velocity_error(Task *task, const NbodyEvidence *evidence, const Sample *sample,
                                const ReferenceSum *at_end, double *worst, Error *error) {
    NbodySystem start = *evidence->end;
    start.bodies = (Body *)evidence->before;
    start.step--;
    AUTO_FREE ReferenceSum *at_start =
        reference_forces(task, &start, sample->bodies, sample->count, error);
    if (!at_start)
        return false;
    const double closing = half_kick(&start), opening = evidence->is_open ? 2 * closing : closing;
    for (int i = 0; i < sample->count; i++) {
        const double *before = start.bodies[sample->bodies[i]].velocity;
        const double *after = evidence->end->bodies[sample->bodies[i]].velocity;
        double right[3];
        for (int axis = 0; axis < 3; axis++)
            right[axis] =
                before[axis] + opening * at_start[i].force[axis] + closing * at_end[i].force[axis];
        const double kicks =
            opening * force_scale(&at_start[i], sample) + closing * force_scale(&at_end[i], sample);
        note(worst, distance(after, right),
             nbody_force_tolerance(start.single) * kicks +
                 STEP_ROUNDING * (size_of(before) + kicks + DBL_MIN));
    }
    return true;
}

static bool find_rounding_error(Task *task, const NbodySystem *system, const Sample *sample,
                                const ReferenceSum *rounded, double *worst, Error *error) {
    NbodySystem unrounded = *system;
    unrounded.single = false;
    AUTO_FREE ReferenceSum *right =
        reference_forces(task, &unrounded, sample->bodies, sample->count, error);
    for (int i = 0; right && i < sample->count; i++)
        note(worst, distance(rounded[i].force, right[i].force),
             fmax(size_of(right[i].force), sample->typical_force));
    return right;
}

bool nbody_find_errors(Task *task, const NbodyEvidence *evidence, NbodyErrors *errors,
                       Error *error) {
    const NbodySystem *end = evidence->end;
    const Sample sample = draw_sample(task, evidence);
    AUTO_FREE int *bodies = sample.bodies;
    *errors = (NbodyErrors){.force = isfinite(sample.typical_force) ? 0 : INFINITY,
                            .position = evidence->before ? position_error(evidence) : 0};
    AUTO_FREE ReferenceSum *right = reference_forces(task, end, bodies, sample.count, error);
    if (!right)
        return false;
    for (int i = 0; i < sample.count; i++)
        note(&errors->force, distance(evidence->forces + 3 * bodies[i], right[i].force),
             force_scale(&right[i], &sample));
    if ((evidence->before &&
         !find_velocity_error(task, evidence, &sample, right, &errors->velocity, error)) ||
        (end->single && !find_rounding_error(task, end, &sample, right, &errors->rounding, error)))
        return false;
    errors->coverage = !team_ranges_cover(task, system_range(end), end->total);
    team_max(task, (double *)errors, sizeof *errors / sizeof(double));
    return true;
}

bool nbody_errors_are_allowed(const NbodyErrors *errors, bool single, Error *why_not) {
    const double tolerance = nbody_force_tolerance(single);
    if (errors->coverage != 0)
        return fail(why_not, "the ranks' bodies do not make up the whole system");
    if (!(errors->force <= tolerance))
        return fail(why_not, "sampled forces differ from a plain sum by %s, past the %s allowed",
                    label_rate(errors->force).text, label_number(tolerance).text);
    const bool is_velocity = !(errors->velocity <= 1);
    const double excess = is_velocity ? errors->velocity : errors->position;
    return excess <= 1 ||
           fail(why_not, "%s differ from a replay of the last step by %s times what is allowed",
                is_velocity ? "velocities" : "positions", label_rate(excess).text);
}
