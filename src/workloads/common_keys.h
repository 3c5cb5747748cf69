/* Rows that several workloads have in their key tables, for a settings struct with the member. */
#pragma once

#include "spec/key.h"

typedef enum { PRECISION_DOUBLE = 1, PRECISION_SINGLE } Precision;

#define PRECISION_KEY(Type)                                                                        \
    {                                                                                              \
        KEY(Type, precision), .type = KEY_CHOICE, .words = "double single", .fallback = "double",  \
                              .help = "the floating-point format of the arithmetic"                \
    }

#define SEED_KEY(Type)                                                                             \
    {                                                                                              \
        KEY(Type, seed), .type = KEY_COUNT, .least = 0, .most = 1e15, .fallback = "1",             \
                         .help = "chooses the generated input"                                     \
    }
