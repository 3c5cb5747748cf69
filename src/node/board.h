/* Recognises a Jetson, and explains a GPU that is present but unusable. */
#pragma once

#include "node/node.h"

/* All unset on a machine that is not a Jetson. */
Board board_describe(void);

/* Whether this machine has an NVIDIA GPU, usable or not. */
bool board_has_gpu(void);

/* Takes gpu_list()'s message, and adds the cause and remedy where the machine shows them. */
void board_explain_gpu(Error *why_none);
