/* A Jetson's power mode, read from nvpmodel's files, which needs no root. */
#pragma once

#include "node/node.h"

/* Sets the board's fields about modes. */
void power_mode_describe(Board *board);
