/* What the arrays hold at first, and must hold in the end. */
#pragma once

#include "base/error.h"
#include "workloads/memory/stream.h"
#include "workloads/range.h"

/* On the host. In the functions below, they point at the first of `elements`. */
typedef struct {
    uint32_t *a, *b, *c;
} StreamArrays;

static inline StreamArrays stream_from(StreamArrays arrays, int64_t element) {
    return (StreamArrays){arrays.a + element, arrays.b + element, arrays.c + element};
}

/* Free also follows a failure. */
bool stream_allocate(StreamArrays *arrays, int64_t length, Error *error);
void stream_free(StreamArrays *arrays);

void stream_fill(StreamArrays arrays, Range elements);

/* Of a and c, after at least one pass. A wrong b shows in a. */
int64_t stream_count_wrong(StreamArrays arrays, Range elements, int64_t passes);
