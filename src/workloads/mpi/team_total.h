/* Adds up an array over all ranks, a section at a time, while the caller goes on computing. Each
 * rank owns a part of every section, adds the ranks' values in rank order and sends the result
 * back, so the bits depend neither on timing nor on the MPI library. */
#pragma once

#include "workloads/task.h"

typedef struct TeamTotal TeamTotal;

/* `mine` and `total` are arrays of `values` floats or doubles, which outlive it. */
TeamTotal *team_total_create(Task *task, const void *mine, void *total, int64_t values, bool single,
                             int sections, Error *error);
void team_total_destroy(TeamTotal *team);

/* All ranks start the same sections, in order; each is below 2 GiB and follows the one before. */
void team_total_start(TeamTotal *team, Range values);

/* Moves the started sections along without waiting. Call it every few milliseconds. */
void team_total_tend(TeamTotal *team);

/* Waits for all that was started. After that, sections may start again. */
void team_total_finish(TeamTotal *team);
