/* The parts of OpenBLAS that an LU factorization takes. An apostrophe marks a transpose, and a
 * vector has the precision of the matrix. */
#pragma once

#include "gpu/matrix.h"
#include "workloads/task.h"

/* As openblas_open(). */
bool openblas_open_for_lu(Task *task, int threads, Error *error);

/* c -= a b, or c -= a' b */
void openblas_subtract_product(Matrix c, Matrix a, bool a_is_transposed, Matrix b);

/* y = a x */
void openblas_multiply_vector(Matrix a, const void *x, void *y);
/* y -= a' x */
void openblas_subtract_rows(Matrix a, const void *x, void *y);

/* In place, with `factors` as LAPACK's getrf leaves them: L, with ones on its diagonal, and U, by
 * columns. The first solves L x = b for all of b's columns, or with `by_rows` for its rows. */
void openblas_solve_lower(Matrix factors, Matrix b, bool by_rows);
void openblas_solve_vector(Matrix factors, bool is_lower, void *x);

/* Of a matrix with one row: where the largest magnitude is, and row *= factor. */
int openblas_find_largest(Matrix row);
void openblas_scale(Matrix row, double factor);
