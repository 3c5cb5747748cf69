#include "workloads/nbody/cover.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Up to this n the distances fit one word. The tries for each size take about 10 ms. */
enum { LARGEST_SEARCHED = 127, MOST_OFFSETS = 20, MOST_TRIES = 1000000 };

typedef struct {
    int n, size, tries;
    int offsets[MOST_OFFSETS];
} Search;

/* Depth first, from `chosen` offsets whose distances are the bits of `found`. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_OFFSETS
static bool complete(Search *search, int chosen, uint64_t found) {
    const int missing = search->n / 2 - __builtin_popcountll(found);
    const int pairs_left = (search->size * (search->size - 1) - chosen * (chosen - 1)) / 2;
    if (missing > pairs_left || chosen == search->size)
        return missing == 0;
    for (int next = search->offsets[chosen - 1] + 1; next < search->n; next++) {
        if (search->tries++ >= MOST_TRIES)
            return false;
        uint64_t with_next = found;
        for (int i = 0; i < chosen; i++)
            with_next |= 1ull << cover_distance(search->offsets[i], next, search->n);
        search->offsets[chosen] = next;
        if (complete(search, chosen + 1, with_next))
            return true;
    }
    return false;
}

/* A run of neighbours, then strides of the run's length up to half way round. */
static Cover construct(int n) {
    const int run = (int)ceil(sqrt(n / 2.0));
    Cover cover = {0};
    for (int offset = 0; offset < run; offset++)
        LIST_ADD(cover, offset);
    for (int reached = run - 1; reached < n / 2; reached += run)
        LIST_ADD(cover, reached + run);
    return cover;
}

/* The smallest that is found in time, or one of size 0. It is kept, as planning asks many times. */
static const Search *search_below(int n, int size) {
    static Search searches[LARGEST_SEARCHED + 1];
    Search *search = &searches[n];
    if (search->n)
        return search;
    for (int smaller = 2; smaller <= size; smaller++) {
        /* Some two offsets are neighbours, so they may as well be the first. */
        *search = (Search){.n = n, .size = smaller, .offsets = {0, 1}};
        if (complete(search, 2, 1 << 1))
            return search;
    }
    search->size = 0;
    return search;
}

Cover cover_find(int n) {
    Cover cover = construct(n);
    if (n < 2 || n > LARGEST_SEARCHED)
        return cover;
    const Search *search = search_below(n, cover.count);
    if (search->size > 0)
        cover.count = 0;
    for (int i = 0; i < search->size; i++)
        LIST_ADD(cover, search->offsets[i]);
    return cover;
}
