/* STREAM's copy and triad, as every device does them. A pass is
 *
 *     copy:   c = a
 *     triad:  a = b + 3 c
 *
 * so each kernel reads what the last one wrote, and the final arrays depend on all passes. The
 * elements are 32-bit integers that wrap around. Memory moves them as it would doubles, every GPU
 * has them, and nothing is rounded: as 3 is odd, a wrong bit can never fade away. */
#pragma once

#include "gpu/portable.h"

typedef enum { STREAM_COPY, STREAM_TRIAD, STREAM_KERNELS } StreamKernel;

enum {
    STREAM_SCALAR = 3,
    /* On a GPU, a thread takes 16 bytes of each array; more made copy slower. */
    STREAM_THREADS = 256,
    STREAM_BLOCK = 4 * STREAM_THREADS, /* elements */
    /* Arrays are a multiple of this many elements, so no kernel has a ragged end. */
    STREAM_UNIT = 2 * STREAM_BLOCK,
};
