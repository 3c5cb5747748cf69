/* What planning needs to know of emulation.h. It is also in a build without CUDA. */
#pragma once

#include "gpu/gpu.h"

/* INT8 tensor cores came with Xavier. A GPU that was only described may have them. */
static inline bool emulation_is_possible(const GpuInfo *gpu) {
    return gpu->api != GPU_OPENCL && (gpu->capability >= 72 || gpu->capability == 0);
}

/* For every product of at most m x k by k x n, in a workspace of at most so many bytes. */
typedef struct {
    int m, n, k;
    double most;
} EmulationRoom;

/* Of the workspace, and 0 for an empty C. It is over `most` only if the narrowest panels are, which
 * take about 2 KiB for each k, up to 32 MiB. */
size_t emulation_bytes(EmulationRoom room);

/* A panel's INT8 copies are padded with zeros to multiples of these. */
enum { EMULATION_SIDE_STEP = 32, EMULATION_DEPTH_STEP = 128 };

static inline int emulation_pad(int count, int step) {
    return (count + step - 1) / step * step;
}

/* Each panel of B's columns is converted once, and meets every panel of A's rows in turn. */
typedef struct {
    int rows, columns;
    size_t a, b, products, exponents, end; /* offsets in the workspace */
} Panels;

/* The fastest that end within `most` bytes, or else the narrowest. */
Panels emulation_panels(int m, int n, int k, double most);
