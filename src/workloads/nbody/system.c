#include "workloads/nbody/system.h"

#include "workloads/mpi/team.h"

#include <float.h>

/* A power of four, so that square roots scale exactly too. */
static double scale_for(double size) {
    int exponent = 0;
    frexp(size, &exponent);
    return ldexp(1, -(exponent / 2 * 2));
}

void system_choose_frame(NbodySystem *system, Task *task) {
    Task alone = {.ranks = 1};
    task = task ? task : &alone;
    NbodyFrame frame = {0};
    double mass = 0, heaviest = 0, size = system->softening;
    for (int i = 0; i < system->count; i++) {
        mass += system->bodies[i].mass;
        heaviest = fmax(heaviest, system->bodies[i].mass);
    }
    team_sum(task, &mass, 1);
    team_max(task, &heaviest, 1);
    for (int i = 0; i < system->count && system->single && mass > 0; i++)
        for (int axis = 0; axis < 3; axis++) {
            const Body *body = &system->bodies[i];
            frame.origin[axis] += body->mass / mass * body->position[axis];
            frame.velocity[axis] += body->mass / mass * body->velocity[axis];
        }
    team_sum(task, frame.origin, 3);
    team_sum(task, frame.velocity, 3);
    for (int i = 0; i < system->count; i++)
        for (int axis = 0; axis < 3; axis++)
            size = fmax(size, fabs(system->bodies[i].position[axis] - frame.origin[axis]));
    team_max(task, &size, 1);
    frame.per_length = scale_for(size);
    frame.per_mass = heaviest > 0 ? 1 / fmax(heaviest, DBL_MIN) : 1;
    system->frame = frame;
}

NbodyView system_view(const NbodySystem *system) {
    return nbody_view(&system->frame, system->step, system->dt);
}

double system_point_part(const NbodySystem *system, const NbodyView *view, int body, int part) {
    double value = nbody_point_part(&system->bodies[body], view, part);
    return system->single ? (float)value : value;
}

double system_softening_squared(const NbodySystem *system) {
    double softening = system->softening * system->frame.per_length;
    return softening * softening;
}

NbodyTotals system_totals(const NbodySystem *system) {
    NbodyTotals totals = {0};
    for (const Body *body = system->bodies; body < system->bodies + system->count; body++) {
        double square = 0;
        for (int axis = 0; axis < 3; axis++) {
            square += body->velocity[axis] * body->velocity[axis];
            totals.momentum[axis] += body->mass * body->velocity[axis];
        }
        totals.kinetic += body->mass * square / 2;
        totals.motion += body->mass * sqrt(square);
    }
    return totals;
}

double totals_energy_drift(const NbodyTotals *start, const NbodyTotals *end) {
    double change = fabs(totals_energy(end) - totals_energy(start));
    /* Where kinetic and potential energy nearly cancel, their sum is useless as a divisor. */
    double size = fabs(totals_energy(start));
    return change == 0 ? 0 : change / (size > 1e-6 * start->kinetic ? size : start->kinetic);
}

double totals_momentum_drift(const NbodyTotals *start, const NbodyTotals *end) {
    double change = 0;
    for (int axis = 0; axis < 3; axis++)
        change = hypot(change, end->momentum[axis] - start->momentum[axis]);
    return change == 0 ? 0 : change / fmax(start->motion, end->motion);
}
