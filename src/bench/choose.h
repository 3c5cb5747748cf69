/* Turns what `bench` was asked for into an ordinary job, with a case for each part. */
#pragma once

#include "launch/agents.h"
#include "spec/job.h"

/* `asked` is from bench_read_keys(), and the nodes have been probed. `folder` is the result's, if
 * it exists already, as a batch job's does. Returns an exit code; free the job in any case. */
int bench_choose_job(Job *job, const Job *asked, Agents *agents, const char *folder, Error *error);
