/* Ranges of terms, rows, tiles and the like. */
#pragma once

#include "gpu/portable.h"

/* The half-open range [begin, end). */
typedef struct {
    int64_t begin, end;
} Range;

static inline int64_t range_length(Range range) {
    return range.end - range.begin;
}

/* Empty if they have nothing in common. */
static inline Range range_overlap(Range a, Range b) {
    const int64_t begin = a.begin > b.begin ? a.begin : b.begin,
                  end = a.end < b.end ? a.end : b.end;
    return (Range){begin, end > begin ? end : begin};
}

static inline Range range_shift(Range range, int64_t by) {
    return (Range){range.begin + by, range.end + by};
}

/* At most `most`, and at least one, from the start of a range. */
static inline Range range_start(Range range, int64_t most) {
    most = most > 1 ? most : 1;
    return (Range){range.begin, range_length(range) < most ? range.end : range.begin + most};
}

/* One of `parts` even parts of a range: for threads and streams. */
Range range_part(Range range, int part, int parts);
