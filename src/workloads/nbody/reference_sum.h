/* The definition of a body's force, for the check. It shares no code with the timed kernels. */
#pragma once

#include "gpu/portable.h"

/* In the kernels' units. */
typedef struct {
    double position[3], mass;
    double body; /* its number in the job: a double, so that the ranks can pool their points */
} ReferencePoint;

/* Kahan's sums, so that their error does not grow with the number of bodies. */
typedef struct {
    double force[3], excess[3];
    double magnitude; /* the sum of the terms' sizes, which bounds any sum's rounding error */
} ReferenceSum;

PORTABLE void reference_add(ReferenceSum *sum, int axis, double term) {
    const double corrected = term - sum->excess[axis], total = sum->force[axis] + corrected;
    sum->excess[axis] = (total - sum->force[axis]) - corrected;
    sum->force[axis] = total;
}

PORTABLE void reference_add_pull(ReferenceSum *sum, const ReferencePoint *target,
                                 const ReferencePoint *source, double softening_squared) {
    if (source->body == target->body)
        return;
    double gap[3], square = softening_squared;
    for (int axis = 0; axis < 3; axis++) {
        gap[axis] = source->position[axis] - target->position[axis];
        square += gap[axis] * gap[axis];
    }
    const double pull = source->mass / (square * sqrt(square));
    for (int axis = 0; axis < 3; axis++) {
        reference_add(sum, axis, pull * gap[axis]);
        sum->magnitude += fabs(pull * gap[axis]);
    }
}

/* The pulls of some sources on all targets, to be added to the targets' sums. */
typedef struct {
    const ReferencePoint *targets, *sources;
    ReferenceSum *sums;
    int target_count, source_count;
    double softening_squared;
} ReferencePairs;
