/* cuSOLVER's eigensolvers and LU, loaded when first needed. Only in a build with CUDA. */
#pragma once

#include "gpu/cuda/cuda.h"
#include "gpu/matrix.h"

typedef enum {
    SOLVER_SYEVD,  /* divide and conquer, one matrix a call */
    SOLVER_JACOBI, /* syevjBatched */
} SolverMethod;

/* Matrices lie end to end on the device, in C order. Each becomes its eigenvectors, one to a row,
 * and gets `size` ascending values and one `info`, which is 0 if its iteration converged. */
typedef struct {
    SolverMethod method;
    bool single;
    int size, count;
    void *matrices, *values;
    int *info;
} SolverCall;

/* Queues its work on one stream. */
typedef struct Solver Solver;

Solver *solver_open(const Gpu *gpu, GpuStream stream, Error *error);
void solver_close(Solver *solver);

/* Fails for a call that this cuSOLVER does not accept. */
bool solver_workspace(Solver *solver, SolverCall call, size_t *bytes, Error *error);
bool solver_queue(Solver *solver, SolverCall call, void *workspace, size_t bytes, Error *error);
bool solver_wait(Solver *solver, Error *error);

/* LAPACK's getrf, for a matrix that is stored by columns: each row of `columns` holds one. */
bool solver_factor_workspace(Solver *solver, Matrix columns, size_t *bytes, Error *error);
bool solver_factor(Solver *solver, Matrix columns, void *workspace, int *pivots, int *info,
                   Error *error);

/* True if neither cuSOLVER's status nor that of the CUDA work behind it is a failure. */
bool solver_succeeded(int solver_status, int cuda_status, bool watchdog, Error *error);
