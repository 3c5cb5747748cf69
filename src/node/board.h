/* Recognises a Jetson, and explains a GPU that is present but unusable. */
#pragma once

#include "node/node.h"

/* All unset on a machine that is not a Jetson. */
Board board_describe(void);

/* Whether this machine has an NVIDIA GPU, usable or not. */
bool board_has_gpu(void);

/* Takes CUDA's message, and adds the cause and remedy where the machine shows them. */
void board_explain_gpu(Error *why_none);

/* The same for OpenCL's message and an AMD, Intel or Mali GPU. Many machines have one that nobody
 * means to compute on, so it counts as refused only once an OpenCL driver is installed. */
typedef enum { OTHER_GPU_ABSENT, OTHER_GPU_PRESENT, OTHER_GPU_REFUSED } OtherGpu;
OtherGpu board_explain_other_gpu(Error *why_none);
