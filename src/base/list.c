#include "base/list.h"

#include "base/memory.h"

#include <stdlib.h>

void *list_grow(void *items, int count, int *capacity, size_t size) {
    if (items && count < *capacity)
        return items;
    *capacity = 2 * count + 1;
    return memory_resize(items, (size_t)*capacity, size);
}

void reals_add(Reals *reals, const double *values, int count) {
    for (int i = 0; i < count; i++)
        LIST_ADD(*reals, values[i]);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double *reals_sorted(Reals reals) {
    double *copy = memory_zeroed(reals.count, sizeof *copy);
    for (int i = 0; i < reals.count; i++)
        copy[i] = reals.items[i];
    qsort(copy, reals.count, sizeof *copy, ascending);
    return copy;
}

double reals_median(Reals reals) {
    AUTO_FREE double *sorted = reals_sorted(reals);
    const double below = sorted[(reals.count - 1) / 2], above = sorted[reals.count / 2];
    return below == above ? below : below / 2 + above / 2;
}
