#include "workloads/nbody/collect.h"

#include "base/memory.h"
#include "workloads/mpi/team.h"
#include "workloads/nbody/body_table.h"

enum { BODIES_A_MESSAGE = 1 << 14 };

NbodySystem collect_sample(Task *task, const NbodySystem *system, int most) {
    NbodySystem sample = *system;
    sample.first = 0;
    sample.count = sample.total = system->total < most ? system->total : most;
    sample.bodies = memory_zeroed((size_t)sample.count, sizeof(Body));
    for (int64_t i = 0; i < sample.count; i++) {
        const int64_t own = i * system->total / sample.count - system->first;
        if (own >= 0 && own < system->count)
            sample.bodies[i] = system->bodies[own];
    }
    team_sum(task, (double *)sample.bodies, sample.count * BODY_COLUMNS);
    return sample;
}

static void send_bodies(Task *task, const NbodySystem *system) {
    for (Range left = {0, system->count}, piece; left.begin < left.end; left.begin = piece.end) {
        piece = range_start(left, BODIES_A_MESSAGE);
        team_send(task, 0, system->bodies + piece.begin,
                  (size_t)range_length(piece) * sizeof(Body));
    }
}

static bool append_bodies(Task *task, int owner, int count, const NbodySystem *system,
                          BodyWriter *writer, Error *error) {
    if (owner == 0)
        return body_writer_append(writer, system->bodies, count, error);
    AUTO_FREE Body *bodies = memory_zeroed(BODIES_A_MESSAGE, sizeof *bodies);
    for (Range left = {0, count}, piece; left.begin < left.end; left.begin = piece.end) {
        piece = range_start(left, BODIES_A_MESSAGE);
        team_receive(task, owner, bodies, (size_t)range_length(piece) * sizeof(Body));
        if (!body_writer_append(writer, bodies, (int)range_length(piece), error))
            return false;
    }
    return true;
}

bool collect_into_file(Task *task, const NbodySystem *system, const char *path,
                       const char *comments, Error *error) {
    AUTO_FREE double(*owned)[2] = memory_zeroed((size_t)task->ranks, sizeof *owned);
    owned[task->rank][0] = system->first, owned[task->rank][1] = system->count;
    team_sum(task, *owned, 2 * task->ranks);
    if (task->rank != 0) {
        send_bodies(task, system);
        return true;
    }
    BodyWriter writer;
    if (!body_writer_open(&writer, path, system->total, comments, error))
        return false;
    /* Bodies are owned in the order of the nodes, which need not be that of the ranks. */
    for (int next = 0, rank = 0; next < system->total; rank = (rank + 1) % task->ranks) {
        if (owned[rank][0] != next)
            continue;
        if (!append_bodies(task, rank, (int)owned[rank][1], system, &writer, error)) {
            body_writer_discard(&writer);
            return false;
        }
        next += (int)owned[rank][1];
    }
    return body_writer_commit(&writer, error);
}
