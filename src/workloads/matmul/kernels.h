#pragma once

#include "workloads/matmul/product.h"

/* The kernel moves whole vectors of this many bytes. So operands start at a multiple of it, as any
 * MATMUL_GPU_STEP matrices do, and the last vector may reach past an operand's end. */
enum { MATMUL_GPU_VECTOR = 16, MATMUL_GPU_STEP = 4 };

/* Queues the product, whose sides are at most MATMUL_SMALL. */
void matmul_launch(const Product *product, bool slow_fp64, GpuStream stream);

/* Queues the making of elements [first, first + count) of a generated operand. */
void matmul_launch_generate(uint64_t sequence, int64_t first, int count, bool single, void *to,
                            GpuStream stream);

/* Queues the checksum of `elements` of C, which start at `c`, as `blocks` partial sums. */
void matmul_launch_checksum(const void *c, Range elements, bool single, int blocks, double *sums,
                            GpuStream stream);
