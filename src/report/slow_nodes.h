/* Finds the nodes of a bench that are slower than others of their kind. */
#pragma once

#include "result/result.h"

/* Adds a line for each, or one that says that there is none. Nothing where no two could be
 * compared. */
void slow_nodes_describe(json_t *lines, const Result *result);
