#include "base/list.h"

#include "base/memory.h"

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
