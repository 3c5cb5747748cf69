#include "base/simd.h"
#include "workloads/matmul/checksum.h"
#include "workloads/matmul/cpu_kernels.h"
#include "workloads/matmul/cpu_store_buffer.h"
#include "workloads/random.h"

#include <string.h>
#ifdef __AVX512DQ__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

/* A tile of 6 by 2 vectors fits the 16 registers of SSE2 and AVX2. */
enum { MOST_HEIGHT = 6, MOST_WIDTH = 2 };

enum { PREFETCH_AHEAD = 1024 };

/* The hardware's prefetchers stop at each page, and follow the jumps within a matrix badly. */
INLINE void prefetch(const void *matrix, size_t bytes) {
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch((const char *)matrix + bytes + PREFETCH_AHEAD + at);
}

#define REAL double
#define VECTOR Doubles
#define LANES DOUBLE_LANES
#define NAME(name) name##_double
#include "workloads/matmul/cpu_template.h"

#define REAL float
#define VECTOR Floats
#define LANES FLOAT_LANES
#define NAME(name) name##_single
#include "workloads/matmul/cpu_template.h" // NOLINT(readability-duplicate-include)

void ISA_NAME(matmul_small)(const Product *product, bool bypass_cache) {
    (product->single ? multiply_single : multiply_double)(product,
                                                          bypass_cache && HAS_STREAMING_STORES);
}

void ISA_NAME(matmul_generate)(uint64_t sequence, int64_t first, int64_t count, bool single,
                               bool bypass_cache, void *to) {
    if (single)
        generate_single(random_skip(sequence, first), count, bypass_cache, to);
    else
        generate_double(random_skip(sequence, first), count, bypass_cache, to);
}

double ISA_NAME(matmul_checksum)(const void *c, Range elements, bool single,
                                 const double *weights) {
    return single ? checksum_single(c, elements, weights) : checksum_double(c, elements, weights);
}
