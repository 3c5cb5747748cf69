/* A view of a matrix in C order, in a GPU's memory or the host's. */
#pragma once

#include "gpu/device.h"

typedef struct {
    GpuPointer at;
    int rows, columns;
    int stride; /* elements from one row to the next */
    bool single;
} Matrix;

static inline size_t matrix_element_size(Matrix matrix) {
    return matrix.single ? sizeof(float) : sizeof(double);
}

static inline Matrix matrix_part(Matrix matrix, int row, int column, int rows, int columns) {
    const size_t before = (size_t)row * (size_t)matrix.stride + (size_t)column;
    matrix.at = gpu_advance(matrix.at, before * matrix_element_size(matrix));
    matrix.rows = rows;
    matrix.columns = columns;
    return matrix;
}

static inline bool matrix_is_empty(Matrix matrix) {
    return matrix.rows == 0 || matrix.columns == 0;
}

/* On the host and under CUDA, where a buffer is its address. */
static inline void *matrix_address(Matrix matrix) {
    return (char *)matrix.at.buffer + matrix.at.offset;
}
