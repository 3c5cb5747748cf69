#include "workloads/nbody/arrays.h"

#include "workloads/precision.h"

size_t nbody_array_size(const NbodyShape *shape, NbodyArray array) {
    const size_t tile = (size_t)shape->tiling.tile, real = real_size(shape->single);
    const size_t own = (size_t)shape->own_count, held = (size_t)shape->tiling.tiles * tile;
    switch (array) {
    case NBODY_BODIES:
    case NBODY_SAVED:
        return own * sizeof(Body);
    case NBODY_FORCES:
    case NBODY_POTENTIALS:
        return (own + tile - 1) / tile * tile * SUM_PARTS * real;
    case NBODY_FAULT:
        return sizeof(uint64_t);
    case NBODY_POINTS:
        return held * POINT_PARTS * real;
    case NBODY_RUNNING:
        return held * SUM_PARTS * sizeof(double);
    case NBODY_SHARED_POINTS:
    case NBODY_SHARED_SUMS:
        return held * SUM_PARTS * real;
    default:
        return 0;
    }
}

NbodyArrays nbody_arrays(const NbodyShape *shape, void *const *addresses) {
    return (NbodyArrays){.shape = *shape,
                         .bodies = addresses[NBODY_BODIES],
                         .saved = addresses[NBODY_SAVED],
                         .forces = addresses[NBODY_FORCES],
                         .fault = addresses[NBODY_FAULT],
                         .step_buffer = addresses[NBODY_STEP_BUFFER],
                         .points = addresses[NBODY_POINTS],
                         .running = addresses[NBODY_RUNNING],
                         .shared_points = addresses[NBODY_SHARED_POINTS],
                         .shared_sums = addresses[NBODY_SHARED_SUMS]};
}

DeliveryArrays nbody_delivery_arrays(const NbodyShape *shape, void *const *addresses,
                                     Delivery delivery) {
    return (DeliveryArrays){
        .values = delivery.values,
        .running = (double *)addresses[NBODY_RUNNING] + delivery.first,
        .addend = delivery.adds_shared
                      ? real_at(addresses[NBODY_SHARED_SUMS], delivery.first, shape->single)
                      : NULL,
        .into = real_at(addresses[delivery.into], delivery_start(delivery), shape->single)};
}
