/* Gets files onto nodes that cannot see ours. */
#pragma once

#include "launch/agents.h"

/* Copies the file to the first `count` nodes, in parallel, except where the same content is
 * already there, in the cache or at the same path. Returns an array with its path on each. */
json_t *stage_file(Agents *agents, int count, const char *path, Error *error);
