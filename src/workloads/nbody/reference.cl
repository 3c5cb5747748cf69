// The check's plain sums. A work group owns one target, and its THREADS take the sources in turn.
#include "gpu/opencl/prelude.cl"
#include "workloads/nbody/reference_sum.h"

KERNEL(THREADS)
reference(POINTER(const ReferencePoint, targets), POINTER(const ReferencePoint, sources),
          POINTER(ReferenceSum, sums), int source_count, double softening_squared) {
    local double4 parts[THREADS];
    const int id = get_local_id(0);
    const ReferencePoint target = ADDRESS(targets)[get_group_id(0)];
    ReferenceSum own = {{0}, {0}, 0};
    for (int i = id; i < source_count; i += THREADS) {
        const ReferencePoint source = ADDRESS(sources)[i];
        reference_add_pull(&own, &target, &source, softening_squared);
    }
    parts[id] = (double4)(own.force[0], own.force[1], own.force[2], own.magnitude);
    for (int distance = THREADS / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < distance)
            parts[id] += parts[id + distance];
    }
    if (id > 0)
        return;
    ReferenceSum total = ADDRESS(sums)[get_group_id(0)];
    reference_add(&total, 0, parts[0].x);
    reference_add(&total, 1, parts[0].y);
    reference_add(&total, 2, parts[0].z);
    total.magnitude += parts[0].w;
    ADDRESS(sums)[get_group_id(0)] = total;
}
