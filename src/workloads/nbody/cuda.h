/* The launchers in the .cu files. Each queues one kernel; tiles.h has the scheme. */
#pragma once

#include "gpu/cuda/cuda.h"
#include "workloads/nbody/arrays.h"
#include "workloads/nbody/reference_sum.h"

void nbody_launch_blocks(const NbodyArrays *arrays, NbodyLaw law, bool slow_fp64, Batch batch,
                         void *slots, CudaStream stream);
void nbody_launch_gather(const NbodyArrays *arrays, Batch batch, const void *slots,
                         CudaStream stream);
void nbody_launch_deliver(DeliveryArrays delivery, bool single, CudaStream stream);
void nbody_launch_load(const NbodyArrays *arrays, int first, int end, bool masses,
                       CudaStream stream);
void nbody_launch_move(const NbodyArrays *arrays, const NbodyMove *move, CudaStream stream);
void nbody_launch_reference(const ReferencePairs *pairs, CudaStream stream);

/* The step buffer holds a counter of work items, then the points and bodies after each move. */
PORTABLE size_t nbody_step_buffer_size(int bodies, size_t real_size, int moves) {
    const size_t groups = (size_t)(bodies + NBODY_GROUP - 1) / NBODY_GROUP;
    return 256 + (size_t)moves * groups * NBODY_GROUP * (sizeof(Body) + POINT_PARTS * real_size);
}

/* All bits of the step buffer must be set. It leaves the last forces and bodies, but not their
 * points. */
void nbody_launch_fused(const NbodyArrays *arrays, const NbodyFusedSteps *fused, const GpuInfo *gpu,
                        CudaStream stream);
