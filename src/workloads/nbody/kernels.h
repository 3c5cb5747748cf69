/* Each of these queues one kernel; tiles.h has the scheme. */
#pragma once

#include "gpu/gpu.h"
#include "workloads/nbody/reference_sum.h"
#include "workloads/nbody/tiles.h"

void nbody_launch_blocks(const NbodyArrays *arrays, NbodyLaw law, Batch batch, void *slots,
                         GpuStream stream);
void nbody_launch_gather(const NbodyArrays *arrays, Batch batch, const void *slots,
                         GpuStream stream);
void nbody_launch_deliver(const NbodyArrays *arrays, Delivery delivery, GpuStream stream);
void nbody_launch_load(const NbodyArrays *arrays, int first, int end, bool masses,
                       GpuStream stream);
void nbody_launch_move(const NbodyArrays *arrays, const NbodyMove *move, GpuStream stream);
void nbody_launch_reference(const ReferencePairs *pairs, GpuStream stream);

/* The step buffer holds a counter of work items, then the points and bodies after each move. */
NBODY_INLINE size_t nbody_step_buffer_size(int bodies, size_t real_size, int moves) {
    const size_t groups = (size_t)(bodies + NBODY_GROUP - 1) / NBODY_GROUP;
    return 256 + (size_t)moves * groups * NBODY_GROUP * (sizeof(Body) + POINT_PARTS * real_size);
}

/* All bits of the step buffer must be set. It leaves the last forces and bodies, but not their
 * points. */
void nbody_launch_fused(const NbodyArrays *arrays, const NbodyFusedSteps *fused,
                        int multiprocessors, GpuStream stream);
