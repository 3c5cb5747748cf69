/* An NbodyMove in types that an OpenCL kernel can take, on a device with FP64 or without. */
#pragma once

#include "gpu/portable.h"

#ifndef __OPENCL_C_VERSION__
typedef double Wide;
#endif

typedef struct {
    Wide kick, dt, per_length, per_mass;
    Wide origin_x, origin_y, origin_z; /* an array here crashes Mesa 22 */
    int64_t step;
    int own_first, own_count;
    int kicks, drifts, saves, shares, shares_masses;
    int padding;
} OpenclMove;
