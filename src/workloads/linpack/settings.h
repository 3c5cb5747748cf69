/* linpack's keys. */
#pragma once

#include "workloads/fp64.h"

enum { LINPACK_MOST_SIZE = 1000000, LINPACK_MOST_BLOCK = 2048 };

typedef enum { LINPACK_DOUBLE = 1, LINPACK_MIXED } LinpackPrecision;

typedef struct {
    int64_t size, block, grid_rows; /* each may be COUNT_AUTO, but `size` not once it is planned */
    int64_t seed;
    LinpackPrecision precision;
    Fp64Choice fp64;
    const char *a, *b, *output;
} LinpackSettings;

static inline LinpackSettings *linpack_settings(const Settings *settings) {
    return settings->own;
}

static inline bool linpack_is_mixed(const Settings *settings) {
    return linpack_settings(settings)->precision == LINPACK_MIXED;
}

static inline Fp64Choice linpack_fp64(const Settings *settings) {
    return linpack_is_mixed(settings) ? FP64_NATIVE : linpack_settings(settings)->fp64;
}

/* Whether single-precision updates go through CUDA's tensor cores. */
static inline bool linpack_has_tensor_cores(const GpuInfo *gpu) {
    return gpu->api == GPU_CUDA && gpu->capability >= 70;
}

/* HPL's count, whatever the precision. */
static inline double linpack_operations(double size) {
    return size * size * (2 * size / 3 + 1.5);
}
