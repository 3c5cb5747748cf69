/* For this folder only. Declared here, so that building needs no OpenBLAS. */
#pragma once

#include "base/library.h"

enum { ROW_MAJOR = 101, COLUMN_MAJOR };
enum { NO_TRANSPOSE = 111, TRANSPOSE };
enum { UPPER = 121, LOWER };
enum { NOT_UNIT = 131, UNIT };
enum { LEFT = 141, RIGHT };

#define OPENBLAS_LIBRARY(table)                                                                    \
    {                                                                                              \
        .title = "OpenBLAS", .file = "libopenblas.so.0",                                           \
        .remedy = "install it with: sudo apt install libopenblas-dev", .symbols = (table)          \
    }
