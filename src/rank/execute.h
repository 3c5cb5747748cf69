/* One run on one rank: set up, time, check. */
#pragma once

#include "protocol/requests.h"

/* Needs rank, ranks, publish and keep_shares set in `task`. Gives every rank's report, for
 * run_complete(). After a failure the other ranks may still be waiting.
 *
 * For an external program it needs `log` and uses no MPI, and gives this rank's report alone. */
bool rank_execute(Task task, const Orders *orders, RankReports *reports, Error *error);
