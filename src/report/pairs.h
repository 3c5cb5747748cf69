/* Which run of one result corresponds to which of another. */
#pragma once

#include "result/run.h"

/* NULL on a side that has none. */
typedef struct {
    const Run *old, *new;
} Pair;

typedef LIST(Pair) Pairs;

/* Every old run in order, and then the new runs that are left. The caller frees `items`. */
Pairs pairs_find(Runs old, Runs new, bool *as_versions);
