/* A rank's part of the batch, and the matrices in it: generated, or read from a file. */
#pragma once

#include "workloads/common_keys.h"
#include "workloads/npy/npy.h"
#include "workloads/precision.h"

typedef enum { EIGEN_AUTO = 1, EIGEN_SYEVD, EIGEN_JACOBI } EigenMethod;

typedef struct {
    int64_t size, batch, seed;
    Precision precision;
    EigenMethod solver;
    const char *input, *output, *vectors;
} EigenSettings;

static inline EigenSettings *eigen_settings(const Settings *settings) {
    return settings->own;
}

typedef struct {
    bool single;
    int64_t size;
    int64_t first, count; /* of this rank's matrices; elsewhere they are numbered from 0 */
    uint64_t seed;
    NpyFile *file; /* NULL for generated matrices */
} EigenProblem;

static inline size_t eigen_row_bytes(const EigenProblem *problem) {
    return (size_t)problem->size * real_size(problem->single);
}

/* The matrices that these rows are part of. */
static inline Range eigen_matrices_of(const EigenProblem *problem, Range rows) {
    return (Range){rows.begin / problem->size, (rows.end - 1) / problem->size + 1};
}

/* How many rows to move at a time: whole matrices, unless one is too large. */
int64_t eigen_chunk_rows(const EigenProblem *problem, bool from_file);

/* Rows are numbered through all of the rank's matrices. */
bool eigen_input_rows(const EigenProblem *problem, Range rows, void *into, Error *error);

/* Sets the error, and returns false. */
bool eigen_did_not_converge(const EigenProblem *problem, int64_t matrix, Error *error);
