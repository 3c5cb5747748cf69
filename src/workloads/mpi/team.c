#include "workloads/mpi/team.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "workloads/mpi/team_ranks.h"
#include "workloads/random.h"

#include <math.h>
#include <string.h>

void team_barrier(Task *task) {
    double start = clock_now();
    MPI_Barrier(team_ranks());
    task->seconds.mpi += clock_now() - start;
}

Uncounted team_begin_uncounted(Task *task) {
    const Uncounted part = {clock_now(), task->seconds.mpi};
    task_count_traffic(task, false);
    return part;
}

void team_end_uncounted(Task *task, Uncounted part) {
    task_count_traffic(task, true);
    team_barrier(task);
    task->seconds.mpi = part.mpi_seconds;
    task->seconds.uncounted += clock_now() - part.began;
}

static void all_reduce(Task *task, void *values, int count, MPI_Datatype type, MPI_Op operation) {
    if (task->ranks == 1)
        return;
    double start = clock_now();
    MPI_Allreduce(MPI_IN_PLACE, values, count, type, operation, team_ranks());
    task->seconds.mpi += clock_now() - start;
}

void team_sum(Task *task, double *values, int count) {
    all_reduce(task, values, count, MPI_DOUBLE, MPI_SUM);
}

void team_max(Task *task, double *values, int count) {
    for (int i = 0; i < count; i++)
        if (isnan(values[i]))
            values[i] = INFINITY;
    all_reduce(task, values, count, MPI_DOUBLE, MPI_MAX);
}

/* Compared as signed numbers, which every MPI library does right. */
uint64_t team_least(Task *task, uint64_t value) {
    const uint64_t sign = 1ull << 63;
    value ^= sign;
    all_reduce(task, &value, 1, MPI_INT64_T, MPI_MIN);
    return value ^ sign;
}

/* MPI gives a user's operation no context of its own. */
static TeamJoin *current_join;

static void call_join(void *from, void *into, int *count, MPI_Datatype *type) {
    (void)count, (void)type;
    current_join(from, into);
}

void team_reduce(Task *task, void *value, size_t size, TeamJoin *join) {
    double start = clock_now();
    MPI_Datatype type;
    MPI_Op operation;
    current_join = join;
    MPI_Type_contiguous((int)size, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(call_join, true, &operation);
    MPI_Reduce(task->rank == 0 ? MPI_IN_PLACE : value, task->rank == 0 ? value : NULL, 1, type,
               operation, 0, team_ranks());
    MPI_Op_free(&operation);
    MPI_Type_free(&type);
    task->seconds.mpi += clock_now() - start;
}

json_t *team_gather_json(Task *task, const json_t *value) {
    AUTO_FREE char *mine = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    AUTO_FREE int *sizes = memory_zeroed((size_t)task->ranks, sizeof *sizes);
    AUTO_FREE int *starts = memory_zeroed((size_t)task->ranks + 1, sizeof *starts);
    int size = (int)strlen(mine);
    MPI_Allgather(&size, 1, MPI_INT, sizes, 1, MPI_INT, team_ranks());
    for (int i = 0; i < task->ranks; i++)
        starts[i + 1] = starts[i] + sizes[i];
    AUTO_FREE char *all = memory_zeroed((size_t)starts[task->ranks], 1);
    MPI_Allgatherv(mine, size, MPI_CHAR, all, sizes, starts, MPI_CHAR, team_ranks());
    json_t *values = json_array();
    for (int i = 0; i < task->ranks; i++)
        json_array_append_new(values,
                              json_loadb(all + starts[i], (size_t)sizes[i], JSON_DECODE_ANY, NULL));
    return values;
}

int team_first_with(Task *task, const char *text) {
    json_auto_t *own = json_text(text), *all = team_gather_json(task, own);
    int rank = 0;
    while (!json_equal(json_array_get(all, (size_t)rank), own))
        rank++;
    return rank;
}

void team_send(Task *task, int to, const void *bytes, size_t size) {
    double start = clock_now();
    MPI_Ssend(bytes, (int)size, MPI_BYTE, to, 0, team_ranks());
    task->seconds.mpi += clock_now() - start;
}

void team_receive(Task *task, int from, void *bytes, size_t size) {
    double start = clock_now();
    MPI_Recv(bytes, (int)size, MPI_BYTE, from, 0, team_ranks(), MPI_STATUS_IGNORE);
    task->seconds.mpi += clock_now() - start;
}

char *team_list_texts(Task *task, const char *text) {
    json_auto_t *mine = json_text(text), *all = team_gather_json(task, mine),
                *distinct = json_array();
    for (size_t i = 0; i < json_array_size(all); i++)
        if (json_is_string(json_array_get(all, i)))
            json_append_once(distinct, json_string_value(json_array_get(all, i)));
    char *list = NULL;
    for (size_t i = 0; i < json_array_size(distinct); i++)
        text_append(&list, "%s%s", i ? ", " : "", json_string_value(json_array_get(distinct, i)));
    return list;
}

/* Small enough that sums of them are exact. */
static double boundary_hash(int64_t index) {
    return (double)(random_bits(0, (uint64_t)index) >> 32);
}

/* Each inner boundary is one rank's end and another's beginning, so their hashes cancel. */
bool team_ranges_cover(Task *task, Range mine, int64_t total) {
    double sum = boundary_hash(mine.end) - boundary_hash(mine.begin);
    team_sum(task, &sum, 1);
    return sum == boundary_hash(total) - boundary_hash(0);
}
