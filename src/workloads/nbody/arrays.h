/* What one device holds. */
#pragma once

#include "workloads/nbody/body.h"

#include <stddef.h>

typedef struct {
    Tiling tiling;            /* of all the bodies that the rank holds */
    int own_first, own_count; /* those of them that it moves */
    bool single;
    double softening_squared;
} NbodyShape;

/* Names for the arrays of NbodyArrays, since the host has no address for a GPU's. */
typedef enum {
    NBODY_BODIES,
    NBODY_SAVED,
    NBODY_FORCES,
    NBODY_POTENTIALS, /* like the forces */
    NBODY_FAULT,
    NBODY_STEP_BUFFER,
    NBODY_POINTS,
    NBODY_RUNNING,
    NBODY_SHARED_POINTS,
    NBODY_SHARED_SUMS,
    NBODY_ARRAYS,
} NbodyArray;

/* As the CPU's and CUDA's kernels see them. `void *` is float or double, as the shape says. */
typedef struct {
    NbodyShape shape;

    /* For its own bodies. */
    Body *bodies;
    Body *saved;  /* a copy from before the run's last step or launch, for the check */
    void *forces; /* the whole job's sums, padded to whole tiles */
    uint64_t *fault;
    char *step_buffer; /* the states between fused steps; see kernels_fused.cu */

    /* For all that it holds, padded to whole tiles. */
    void *points;
    double *running; /* zero between evaluations */
    /* Three parts a body, which the host can reach for the exchange; NULL with one rank. */
    void *shared_points, *shared_sums;
} NbodyArrays;

/* Running sums that are rounded and then cleared. */
typedef struct {
    int first, values; /* whole tiles' worth */
    bool adds_shared;  /* the other ranks' sums are added to them */
    NbodyArray into;   /* the shared sums, or from their start the forces or potentials */
} Delivery;

static inline int delivery_start(Delivery delivery) {
    return delivery.into == NBODY_SHARED_SUMS ? delivery.first : 0;
}

/* The same with addresses, each of its first value. */
typedef struct {
    int values;
    double *running;
    const void *addend; /* may be NULL */
    void *into;
} DeliveryArrays;

/* 0 for the step buffer, which is the kernels' own affair. */
size_t nbody_array_size(const NbodyShape *shape, NbodyArray array);

/* From the address of each array. */
NbodyArrays nbody_arrays(const NbodyShape *shape, void *const *addresses);
DeliveryArrays nbody_delivery_arrays(const NbodyShape *shape, void *const *addresses,
                                     Delivery delivery);
