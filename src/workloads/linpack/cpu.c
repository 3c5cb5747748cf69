#include "workloads/linpack/backend.h"
#include "workloads/openblas/lu.h"

#include <string.h>

/* Below this many elements, waking other threads costs more than they save. */
enum { SHARED_ELEMENTS = 1 << 17, TILE = 16 };

static bool is_large(int rows, int columns) {
    return (int64_t)rows * columns >= SHARED_ELEMENTS;
}

static void *address(GpuPointer pointer) {
    return matrix_address((Matrix){.at = pointer});
}

static void *row_of(Matrix matrix, int row) {
    return matrix_address(matrix_part(matrix, row, 0, 1, matrix.columns));
}

static bool copy_rows(Processor *on, Lane lane, Matrix to, Matrix from, GpuPointer moves, int count,
                      Error *error) {
    (void)on, (void)lane, (void)error;
    for (int i = 0; i < count; i++) {
        const RowMove move = moves.buffer ? ((const RowMove *)address(moves))[i] : (RowMove){i, i};
        memcpy(row_of(to, move.to), row_of(from, move.from),
               (size_t)from.columns * matrix_element_size(from));
    }
    return true;
}

#define TRANSPOSE_TILE(Real)                                                                       \
    for (int column = 0; column < from.columns; column++)                                          \
        for (int row = 0; row < from.rows; row++)                                                  \
    ((Real *)matrix_address(to))[(int64_t)column * to.stride + row] =                              \
        ((const Real *)matrix_address(from))[(int64_t)row * from.stride + column]

static void transpose_tile(Matrix to, Matrix from) {
    if (from.single)
        TRANSPOSE_TILE(float);
    else
        TRANSPOSE_TILE(double);
}

static bool transpose(Processor *on, Lane lane, Matrix to, Matrix from, Error *error) {
    (void)on, (void)lane, (void)error;
    for (int row = 0; row < from.rows; row += TILE) {
        const int rows = from.rows - row < TILE ? from.rows - row : TILE;
        transpose_tile(matrix_part(to, 0, row, from.columns, rows),
                       matrix_part(from, row, 0, rows, from.columns));
    }
    return true;
}

static bool narrow(Processor *on, Lane lane, Matrix to, Matrix from, GpuPointer scales,
                   Error *error) {
    (void)on, (void)lane, (void)error;
#pragma omp parallel for schedule(static) if (is_large(from.rows, from.columns))
    for (int row = 0; row < from.rows; row++) {
        float *narrowed = row_of(to, row);
        const double *wide = row_of(from, row), scale = ((const double *)address(scales))[row];
#pragma omp simd
        for (int column = 0; column < from.columns; column++)
            narrowed[column] = (float)(scale * wide[column]);
    }
    return true;
}

static bool solve_lower(Processor *on, Lane lane, Matrix factors, Matrix b, Error *error) {
    (void)lane, (void)error;
    poller_take_over(on->poller);
    openblas_solve_lower(factors, b, false);
    poller_hand_back(on->poller);
    return true;
}

static bool subtract_product(Processor *on, Lane lane, Matrix c, Matrix a, Matrix b, Error *error) {
    (void)lane, (void)error;
    poller_take_over(on->poller);
    openblas_subtract_product(c, a, true, b);
    poller_hand_back(on->poller);
    return true;
}

static bool solve_vector(Processor *on, Matrix factors, bool is_lower, GpuPointer x, Error *error) {
    (void)on, (void)error;
    openblas_solve_vector(factors, is_lower, address(x));
    return true;
}

static bool multiply_vector(Processor *on, Matrix a, GpuPointer x, GpuPointer y, Error *error) {
    (void)on, (void)error;
    openblas_multiply_vector(a, address(x), address(y));
    return true;
}

const LinpackBackend linpack_cpu = {
    .copy_rows = copy_rows,
    .transpose = transpose,
    .narrow = narrow,
    .solve_lower = solve_lower,
    .subtract_product = subtract_product,
    .solve_vector = solve_vector,
    .multiply_vector = multiply_vector,
};
