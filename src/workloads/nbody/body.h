/* Bodies, and what a leapfrog step does to one. Shared by the CPU and GPU code. */
#pragma once

#include "workloads/nbody/tiles.h"

#include <float.h>

/* In the user's units, and in double whatever the precision of the pair forces. */
typedef struct {
    double mass, position[3], velocity[3];
} Body;

enum { BODY_COLUMNS = 7, NBODY_MOST_BODIES = 100000000 };

/* Points past the last body have no mass, and lie here on every axis, away from any body. */
#define NBODY_FAR_AWAY 1234567936.0

/* From the user's units to the kernels', fixed at step 0. Lengths are scaled by a power of two to
 * about 1, and masses so that the largest is 1. In single precision the origin travels with the
 * centre of mass, so that no digits are spent on where the system as a whole is. */
typedef struct {
    double origin[3], velocity[3];
    double per_length, per_mass;
} NbodyFrame;

/* The frame at one step. */
typedef struct {
    double origin[3], per_length, per_mass;
} NbodyView;

PORTABLE NbodyView nbody_view(const NbodyFrame *frame, int64_t step, double dt) {
    NbodyView view = {{0}, frame->per_length, frame->per_mass};
    for (int axis = 0; axis < 3; axis++)
        view.origin[axis] = fma(frame->velocity[axis], (double)step * dt, frame->origin[axis]);
    return view;
}

PORTABLE double nbody_point_part(const Body *body, const NbodyView *view, int part) {
    if (part < 3)
        return (body->position[part] - view->origin[part]) * view->per_length;
    /* A number times its inverse may round to just under 1, and the GPU is faster with exactly 1.
     */
    const double mass = body->mass * view->per_mass;
    return mass == 1 - DBL_EPSILON / 2 ? 1 : mass;
}

/* The update between two force evaluations: a half kick that closes one step, then a half kick and
 * a drift that open the next. The kicks are not merged, so that a snapshot between them changes no
 * bit. */
typedef struct {
    bool closes, opens; /* which of the two parts to do */
    bool saves;         /* first copies the bodies to `saved` */
    bool shares_masses; /* other ranks get y, z and the mass, in place of x, y and z */
    double kick;        /* the change of velocity in half a step, for a force sum of 1 */
    double dt;
    int64_t step; /* at which the forces were evaluated */
    NbodyView view;
} NbodyMove;

/* Fused steps: several evaluations of the forces in one launch, with a move between each two. */
typedef struct {
    int evaluations;
    NbodyMove move; /* the first; its view is not used */
    NbodyFrame frame;
} NbodyFusedSteps;

/* Explicit multiply-adds make CPUs and GPUs agree to the bit. */
PORTABLE void nbody_move_axis(Body *body, int axis, double sum, const NbodyMove *move) {
    if (move->closes)
        body->velocity[axis] = fma(sum, move->kick, body->velocity[axis]);
    if (move->opens) {
        body->velocity[axis] = fma(sum, move->kick, body->velocity[axis]);
        body->position[axis] = fma(body->velocity[axis], move->dt, body->position[axis]);
    }
}
