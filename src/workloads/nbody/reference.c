#include "workloads/nbody/reference.h"

#include "base/memory.h"
#include "workloads/mpi/team.h"

#include <stdlib.h>
#include <string.h>

/* Sources are converted this many at a time, so that the check needs little memory. */
enum { MOST_SOURCES = 1 << 16 };

static ReferencePoint point_of(const NbodySystem *system, const NbodyView *view, int index) {
    const Body *body = &system->bodies[index];
    const double mass = body->mass * view->per_mass;
    ReferencePoint point = {.mass = system->single ? (float)mass : mass,
                            .body = system->first + index};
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
        task->progress(task, 0);
    }
    return true;
}

/* Where this rank's `count` items lie among all ranks', and how many those are. */
static Range place_among_ranks(Task *task, int count, int *total) {
    AUTO_FREE double *counts = memory_zeroed((size_t)task->ranks, sizeof *counts);
    counts[task->rank] = count;
    team_sum(task, counts, task->ranks);
    int before = *total = 0;
    for (int rank = 0; rank < task->ranks; rank++) {
        before += rank < task->rank ? (int)counts[rank] : 0;
        *total += (int)counts[rank];
    }
    return (Range){before, before + count};
}

/* Every rank adds the pulls of its own bodies on all ranks' targets. So only the targets travel,
 * and by another way than the timed positions. */
ReferenceSum *reference_forces(Task *task, const NbodySystem *system, const int *bodies, int count,
                               Error *error) {
    bool (*add)(Task *, ReferencePairs, Error *) =
        task->gpu && !task->gpu->info.lacks_fp64 ? reference_add_on_gpu : add_on_cpu;
    const NbodyView view = system_view(system);
    const double softening = system->softening * view.per_length;
    int total;
    const Range mine = place_among_ranks(task, count, &total);
    const int at_once = (int)fmin(system->count, MOST_SOURCES);
    AUTO_FREE ReferencePoint *targets = memory_zeroed((size_t)total, sizeof *targets);
    AUTO_FREE ReferencePoint *sources = memory_zeroed((size_t)at_once, sizeof *sources);
    ReferenceSum *sums = memory_zeroed((size_t)total, sizeof *sums);
    for (int i = 0; i < count; i++)
        targets[mine.begin + i] = point_of(system, &view, bodies[i]);
    team_sum(task, (double *)targets, total * (int)(sizeof *targets / sizeof(double)));
    for (int first = 0; first < system->count; first += at_once) {
        const ReferencePairs pairs = {.targets = targets,
                                      .sources = sources,
                                      .sums = sums,
                                      .target_count = total,
                                      .source_count = (int)fmin(at_once, system->count - first),
                                      .softening_squared = softening * softening};
        for (int i = 0; i < pairs.source_count; i++)
            sources[i] = point_of(system, &view, first + i);
        if (!add(task, pairs, error)) {
            free(sums);
            return NULL;
        }
    }
    team_sum(task, (double *)sums, total * (int)(sizeof *sums / sizeof(double)));
    return memmove(sums, sums + mine.begin, (size_t)count * sizeof *sums);
}
