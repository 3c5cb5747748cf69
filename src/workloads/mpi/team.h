/* MPI for workloads: on host memory, among all ranks, with the time added to task->seconds.mpi.
 * An MPI error ends the process, which ends the run. */
#pragma once

#include "workloads/task.h"

void team_barrier(Task *task);

/* Around a part of `run` that belongs neither to its time nor to its network traffic. The ranks
 * meet at the end, so that none is timed while it waits for another. */
typedef struct {
    double began, mpi_seconds;
} Uncounted;
Uncounted team_begin_uncounted(Task *task);
void team_end_uncounted(Task *task, Uncounted part);

/* In place, with the result on every rank. For team_max, NaN on any rank gives infinity. */
void team_sum(Task *task, double *values, int count);
void team_max(Task *task, double *values, int count);

/* The least of the ranks' values, on every rank. */
uint64_t team_least(Task *task, uint64_t value);

/* Whether the ranks' ranges make up [0, total), with no gap and no overlap. */
bool team_ranges_cover(Task *task, Range mine, int64_t total);

/* Joins `value`, of `size` bytes, by a reduction of the workload's own; rank 0 gets the result. */
typedef void TeamJoin(const void *from, void *into);
void team_reduce(Task *task, void *value, size_t size, TeamJoin *join);

/* Every rank's value, as an array in rank order, on every rank. */
json_t *team_gather_json(Task *task, const json_t *value);

/* The lowest rank that gave the same text: with task->host, the first on this one's node. */
int team_first_with(Task *task, const char *text);

/* Between two ranks, which give the same size, below 2 GiB. A send waits for its receive, so that
 * no messages pile up in the receiver's memory. */
void team_send(Task *task, int to, const void *bytes, size_t size);
void team_receive(Task *task, int from, void *bytes, size_t size);

/* The ranks' distinct texts as "a, b", on every rank; NULL if all gave NULL. The caller frees it.
 */
char *team_list_texts(Task *task, const char *text);
