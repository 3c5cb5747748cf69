/* The checksum that ties every repeat to the one whose results are checked in full: the sum of the
 * elements of C, each with a random sign. Unlike a hash of the bits, it can allow for rounding,
 * which a library may do differently when the work is cut into other pieces or runs on several
 * streams. */
#pragma once

#include "workloads/random.h"

/* Keeps the sum finite when the elements are near the largest double. */
#define MATMUL_CHECKSUM_SCALE (1 / 4294967296.0)

/* The signs repeat after this many elements, which lets the CPU keep them in its first cache. Each
 * such segment has a sign of its own as well. */
enum { MATMUL_CHECKSUM_SEGMENT = 1024 };

PORTABLE bool matmul_checksum_is_negative(int in_segment) {
    return random_bits(1, (uint64_t)in_segment) >> 63;
}

#if HAS_FP64
PORTABLE double matmul_checksum_weight(int in_segment) {
    return matmul_checksum_is_negative(in_segment) ? -MATMUL_CHECKSUM_SCALE : MATMUL_CHECKSUM_SCALE;
}
#endif

/* Of the segment that starts with this element of C. */
PORTABLE bool matmul_checksum_is_negated(int64_t first) {
    return random_bits(2, (uint64_t)first) >> 63;
}
