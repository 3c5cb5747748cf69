#include "base/memory.h"
#include "workloads/memory/arrays.h"
#include "workloads/memory/backend.h"

#include <omp.h>
#include <stdlib.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

typedef uint32_t Words __attribute__((vector_size(16), may_alias));

/* An ordinary store on x86 first reads its cache line from memory, which STREAM does not count.
 * Arm's cores notice whole lines being written, and skip the read by themselves. */
static void store_line(Words *to, Words first, Words second, Words third, Words fourth) {
#ifdef __x86_64__
    _mm_stream_si128((__m128i *)to, (__m128i)first);
    _mm_stream_si128((__m128i *)to + 1, (__m128i)second);
    _mm_stream_si128((__m128i *)to + 2, (__m128i)third);
    _mm_stream_si128((__m128i *)to + 3, (__m128i)fourth);
#else
    to[0] = first, to[1] = second, to[2] = third, to[3] = fourth;
#endif
}

static void finish_stores(void) {
#ifdef __x86_64__
    _mm_sfence();
#endif
}

static void copy(Words *c, const Words *a, int64_t count) {
    for (int64_t i = 0; i < count; i += 4)
        store_line(c + i, a[i], a[i + 1], a[i + 2], a[i + 3]);
}

static void triad(Words *a, const Words *b, const Words *c, int64_t count) {
    const uint32_t scalar = STREAM_SCALAR;
    for (int64_t i = 0; i < count; i += 4)
        store_line(a + i, b[i] + scalar * c[i], b[i + 1] + scalar * c[i + 1],
                   b[i + 2] + scalar * c[i + 2], b[i + 3] + scalar * c[i + 3]);
}

typedef struct {
    StreamArrays arrays;
    int64_t length;
} State;

/* The calling thread's part. It is always the same, since a page is put near the core that first
 * touches it. */
static Range own_part(const State *state) {
    const Range units = range_part((Range){0, state->length / STREAM_UNIT}, omp_get_thread_num(),
                                   omp_get_num_threads());
    return (Range){units.begin * STREAM_UNIT, units.end * STREAM_UNIT};
}

static void destroy(void *opaque) {
    State *state = opaque;
    stream_free(&state->arrays);
    free(state);
}

static void *create(const Task *task, int64_t length, Error *error) {
    (void)task;
    State *state = memory_zeroed(1, sizeof *state);
    state->length = length;
    if (!stream_allocate(&state->arrays, length, error)) {
        destroy(state);
        return NULL;
    }
#pragma omp parallel
    stream_fill(stream_from(state->arrays, own_part(state).begin), own_part(state));
    return state;
}

static bool run(void *opaque, StreamKernel kernel, Error *error) {
    (void)error;
    const State *state = opaque;
#pragma omp parallel
    {
        const Range elements = own_part(state);
        const StreamArrays part = stream_from(state->arrays, elements.begin);
        const int64_t vectors = range_length(elements) / 4;
        if (kernel == STREAM_COPY)
            copy((Words *)part.c, (Words *)part.a, vectors);
        else
            triad((Words *)part.a, (Words *)part.b, (Words *)part.c, vectors);
        finish_stores();
    }
    return true;
}

/* Divided afresh, so that an element that is in no thread's part shows. */
static bool count_wrong(void *opaque, int64_t passes, int64_t *wrong, Error *error) {
    (void)error;
    const State *state = opaque;
    const int parts = omp_get_max_threads();
    int64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int part = 0; part < parts; part++) {
        const Range elements = range_part((Range){0, state->length}, part, parts);
        sum += stream_count_wrong(stream_from(state->arrays, elements.begin), elements, passes);
    }
    *wrong = sum;
    return true;
}

const StreamBackend stream_cpu = {create, run, count_wrong, destroy};
