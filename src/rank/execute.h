/* One run on one rank: set up, time, check. */
#pragma once

#include "workloads/task.h"

/* What every rank is told about a run: {"settings", "shares", "measure"}. */
json_t *rank_orders(const json_t *run);

/* Needs rank, ranks, folder, checkpoint, publish and keep_shares set in `task`. `seat` is this
 * rank's item of the run's "ranks". Returns every rank's report, for run_complete():
 *   {"seat": what it really got, "samples", "stretches", "check_seconds", "answer", "extra",
 *    "wrong", "check_remark", "warnings"}
 * On a failure it returns NULL, while the other ranks may still be waiting. */
json_t *rank_execute(Task task, const json_t *orders, const json_t *seat, Error *error);
