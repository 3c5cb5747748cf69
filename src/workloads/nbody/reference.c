#include "workloads/nbody/reference.h"

#include "base/memory.h"
#include "workloads/mpi/team.h"

#include <stdlib.h>

/* Sources are converted this many at a time, so that the check needs little memory. */
enum { MOST_SOURCES = 1 << 16 };

static ReferencePoint point_of(const NbodySystem *system, const NbodyView *view, int index) {
    const Body *body = &system->bodies[index];
    const double mass = body->mass * view->per_mass;
    ReferencePoint point = {.mass = system->single ? (float)mass : mass, .body = index};
    for (int axis = 0; axis < 3; axis++) {
        const double place = (body->position[axis] - view->origin[axis]) * view->per_length;
        point.position[axis] = system->single ? (float)place : place;
    }
    return point;
}

static bool add_on_cpu(Task *task, ReferencePairs pairs, Error *error) {
    (void)error;
    const int at_once = 64 * task->threads;
    for (int first = 0; first < pairs.target_count; first += at_once) {
        const int end = (int)fmin(first + at_once, pairs.target_count);
#pragma omp parallel for
        for (int i = first; i < end; i++) {
            ReferenceSum sum = pairs.sums[i];
            for (int j = 0; j < pairs.source_count; j++)
                reference_add_pull(&sum, &pairs.targets[i], &pairs.sources[j],
                                   pairs.softening_squared);
            pairs.sums[i] = sum;
        }
        task->progress(task, 1);
    }
    return true;
}

ReferenceSum *reference_forces(Task *task, const NbodySystem *system, const int *bodies, int count,
                               Error *error) {
    bool (*add)(Task *, ReferencePairs, Error *) =
        task->gpu ? IF_CUDA(reference_add_on_gpu) : add_on_cpu;
    const NbodyView view = system_view(system);
    const double softening = system->softening * view.per_length;
    /* By the ranks' shares, so that a GPU does not wait for a CPU. */
    const Range mine = task_slice(task, task->rank, count);
    const int target_count = (int)range_length(mine);
    const int at_once = (int)fmin(system->count, MOST_SOURCES);
    AUTO_FREE ReferencePoint *targets = memory_zeroed((size_t)count, sizeof *targets);
    AUTO_FREE ReferencePoint *sources = memory_zeroed((size_t)at_once, sizeof *sources);
    ReferenceSum *sums = memory_zeroed((size_t)count, sizeof *sums);
    for (int i = 0; i < target_count; i++)
        targets[i] = point_of(system, &view, bodies[mine.begin + i]);
    for (int first = 0; first < system->count && target_count > 0; first += at_once) {
        const ReferencePairs pairs = {.targets = targets,
                                      .sources = sources,
                                      .sums = sums + mine.begin,
                                      .target_count = target_count,
                                      .source_count = (int)fmin(at_once, system->count - first),
                                      .softening_squared = softening * softening};
        for (int i = 0; i < pairs.source_count; i++)
            sources[i] = point_of(system, &view, first + i);
        if (!add(task, pairs, error)) {
            free(sums);
            return NULL;
        }
    }
    if (task->ranks > 1)
        team_sum(task, (double *)sums, count * (int)(sizeof *sums / sizeof(double)));
    return sums;
}
