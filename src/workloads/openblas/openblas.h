/* OpenBLAS, with its own LAPACK routines. Arrays hold floats if `single`, and otherwise doubles. */
#pragma once

#include "workloads/task.h"

/* What a thread touches of the buffers that OpenBLAS packs operands into, at most. */
enum { OPENBLAS_BYTES_PER_THREAD = 32 << 20 };

/* Call it in `create`: the library starts its threads as it loads, on the cores that the rank is
 * bound to. Each later call uses `threads` of them; with 1, the rank's own threads may all call at
 * once. Warns when the kernels are older than the CPU. */
bool openblas_open(Task *task, int threads, Error *error);

/* Collective. Notes in `extra` the kernels of those ranks that have opened the library. */
void openblas_record(Task *task, json_t *extra);

/* c = a b, in C order with no gaps: a is rows x inner, and b is inner x columns. */
void openblas_gemm(bool single, int rows, int columns, int inner, const void *a, const void *b,
                   void *c);

/* LAPACK counts its workspace, about 2 size^2 elements, in an int. */
enum { OPENBLAS_SYEVD_MOST_SIZE = 32000 };
size_t openblas_syevd_bytes(bool single, int size);

/* Replaces a symmetric matrix, of which the lower triangle in C order is read, with its
 * eigenvectors, one to a row. `values` ascend. False if the iteration did not converge. */
bool openblas_syevd(bool single, int size, void *matrix, void *values, void *workspace);
