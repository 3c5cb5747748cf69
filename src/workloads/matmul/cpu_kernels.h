#pragma once

#include "base/isa.h"
#include "workloads/matmul/product.h"

/* On one thread, for sides up to MATMUL_SMALL. Touches nothing outside the operands.
 * `bypass_cache` says that C is too large to stay in the cache. */
ISA_DECLARE(void, matmul_small, (const Product *product, bool bypass_cache));

/* Elements [first, first + count) of a generated operand, as floats or doubles. */
ISA_DECLARE(void, matmul_generate,
            (uint64_t sequence, int64_t first, int64_t count, bool single, bool bypass_cache,
             void *to));

/* The checksum of `elements` of C, which start at `c`. `weights` has those of a segment. */
ISA_DECLARE(double, matmul_checksum,
            (const void *c, Range elements, bool single, const double *weights));
