/* The launchers in kernels.cu. Each queues one kernel; gpu_kernels.h says what they do. */
#pragma once

#include "gpu/cuda/cuda.h"
#include "workloads/matmul/gpu_kernels.h"

/* Its sides are at most MATMUL_SMALL. */
void matmul_launch(const Product *product, bool slow_fp64, CudaStream stream);
void matmul_launch_generate(uint64_t sequence, int64_t first, int count, bool single, void *to,
                            CudaStream stream);
void matmul_launch_checksum(const void *c, Range elements, bool single, int blocks, double *sums,
                            CudaStream stream);
