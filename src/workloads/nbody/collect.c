#include "workloads/nbody/collect.h"

#include "base/memory.h"

NbodySystem collect_sample(Task *task, const NbodySystem *system, int most) {
    (void)task; /* every rank holds all bodies */
    NbodySystem sample = *system;
    sample.count = system->count < most ? system->count : most;
    sample.bodies = memory_zeroed((size_t)sample.count, sizeof(Body));
    for (int64_t i = 0; i < sample.count; i++)
        sample.bodies[i] = system->bodies[i * system->count / sample.count];
    return sample;
}
