/* Keeps a sweep from mixing two versions of clusterrun. */
#pragma once

#include "launch/agents.h"

/* After each run; `path` is the program's when the job began. If it has changed, the run gets a
 * warning, and `error` says why the job has to stop. */
bool self_is_unchanged(const char *path, const Agents *agents, Run *run, Error *error);
