/* The GPU for unit tests: CUDA's first or, with TEST_API=opencl, OpenCL's. */
#pragma once

#include "base/text.h"
#include "gpu/device.h"

#include <stdlib.h>

/* NULL if there is none. */
static inline Gpu *test_gpu_open(int streams) {
    Error unused;
    return gpu_open(text_equal(getenv("TEST_API"), "opencl") ? GPU_OPENCL : GPU_CUDA, 0, streams,
                    &unused);
}
