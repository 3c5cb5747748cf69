/* Cyclic difference covers: a few offsets among whose differences, modulo n, every number occurs.
 * If each of n members sees the groups at these offsets from its own, any two groups meet on some
 * member. For 8 members they are 0, 1, 2 and 4. */
#pragma once

#include "base/list.h"

typedef LIST(int) Cover;

/* Rising from 0: between sqrt(n) and about sqrt(2 n) offsets. The caller frees the items. */
Cover cover_find(int n);

/* The distance between two offsets, the shorter way round. */
static inline int cover_distance(int a, int b, int n) {
    const int gap = a > b ? a - b : b - a;
    return gap < n - gap ? gap : n - gap;
}
