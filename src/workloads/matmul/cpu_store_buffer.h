/* Writes consecutive results with non-temporal stores, which bypass the cache. An ordinary store
 * first reads its cache line from memory, which adds a third to a product's traffic. So results are
 * formed in a small buffer, and written out as whole lines. Arm's cores detect such writes and skip
 * the read by themselves. */
#pragma once

#include "workloads/matmul/product.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
enum { HAS_STREAMING_STORES = true };
#else
enum { HAS_STREAMING_STORES = false };
#endif

enum { CACHE_LINE = 64, STORE_BUFFER_BATCH_BYTES = 1024 };

typedef struct {
    char *to;
    size_t held; /* bytes not yet written out: less than a line */
    /* Room for the largest small matrix, and for a vector that runs over. */
    _Alignas(CACHE_LINE) char bytes[sizeof(double[MATMUL_SMALL][MATMUL_SMALL]) + 2 * CACHE_LINE];
} StoreBuffer;

static inline void store_buffer_open(StoreBuffer *buffer, void *to) {
    buffer->to = to;
    buffer->held = 0;
}

/* Where to form the next results. */
static inline void *store_buffer_next(StoreBuffer *buffer) {
    return buffer->bytes + buffer->held;
}

static inline void store_line_bypassing_cache(char *to, const char *from) {
#ifdef __x86_64__
    for (int at = 0; at < CACHE_LINE; at += 16)
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
#else
    memcpy(to, from, CACHE_LINE);
#endif
}

/* Takes `size` new bytes of results, and writes out the whole lines. */
static inline void store_buffer_commit(StoreBuffer *buffer, size_t size) {
    char *to = buffer->to;
    const char *from = buffer->bytes, *end = from + buffer->held + size;
    size_t short_of_line = -(uintptr_t)to % CACHE_LINE;
    if (short_of_line > 0) {
        size_t head = short_of_line < (size_t)(end - from) ? short_of_line : (size_t)(end - from);
        memcpy(to, from, head);
        to += head, from += head;
    }
    for (; end - from >= CACHE_LINE; from += CACHE_LINE, to += CACHE_LINE)
        store_line_bypassing_cache(to, from);
    char rest[CACHE_LINE];
    memcpy(rest, from, sizeof rest);
    memcpy(buffer->bytes, rest, sizeof rest);
    buffer->held = (size_t)(end - from);
    buffer->to = to;
}

static inline void store_buffer_close(StoreBuffer *buffer) {
    memcpy(buffer->to, buffer->bytes, buffer->held);
#ifdef __x86_64__
    _mm_sfence();
#endif
}
