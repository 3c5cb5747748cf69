/* Arrays that know their length. */
#pragma once

#include "base/length.h"

#include <stddef.h>

/* A growing array, for a typedef or a member. It starts as {0}. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        int count, capacity;                                                                       \
    }

typedef LIST(double) Reals;

/* Declares `item` as a pointer to each item in turn. */
#define FOR_EACH(item, list)                                                                       \
    for (__typeof__(*(list).items) *item = (list).items;                                           \
         item && item < (list).items + (list).count; item++)
// NOLINTEND(bugprone-macro-parentheses)

/* Appends a value. Pointers to earlier items may then be stale. */
#define LIST_ADD(list, ...)                                                                        \
    ((list).items = list_grow((list).items, (list).count, &(list).capacity, sizeof *(list).items), \
     (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

/* Makes room for one more item. */
void *list_grow(void *items, int count, int *capacity, size_t size)
    __attribute__((returns_nonnull));

/* Appends a copy of `count` numbers. */
void reals_add(Reals *reals, const double *values, int count);

/* A copy in ascending order, which the caller frees. */
double *reals_sorted(Reals reals);

/* Of at least one. */
double reals_median(Reals reals);
