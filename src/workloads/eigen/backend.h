/* How a rank's matrices are held and solved on one kind of device. There is one copy of them: each
 * becomes its eigenvectors, one to a row. */
#pragma once

#include "base/pace.h"
#include "workloads/eigen/problem.h"
#include "workloads/workload.h"

/* Rows are numbered through all of the matrices. In memory a block has no gaps. */
typedef struct {
    Range rows, columns;
} EigenBlock;

typedef struct {
    /* The problem has at least one matrix, and outlives the state. */
    void *(*create)(Task *task, const EigenProblem *problem, Error *error);
    /* Also sets those matrices' eigenvalues to NaN, so that no earlier answer is left. */
    bool (*put)(void *state, Range rows, const void *from, Error *error);
    /* Loads the kernels by solving the first *overwritten matrices, which must then be put again.
     */
    bool (*warm_up)(void *state, Pace *pace, int64_t *overwritten, Error *error);
    /* Solves from *next on, about `amount` matrices, and moves *next past them. */
    bool (*solve)(void *state, int64_t *next, int64_t amount, Error *error);
    bool (*get_values)(void *state, Range matrices, void *into, Error *error);
    bool (*get_vectors)(void *state, EigenBlock block, void *into, Error *error);
    const char *(*method)(const void *state);
    void (*destroy)(void *state);
} EigenBackend;

extern const EigenBackend eigen_cpu, eigen_cuda;

typedef struct {
    EigenProblem problem;
    const EigenBackend *backend;
    void *state; /* NULL on an idle rank */
} EigenSolver;

/* Matrices that a CPU rank solves at once, each on one thread; with 1, OpenBLAS has the threads. */
int eigen_cpu_workers(const EigenProblem *problem, int threads);

/* Past this size, batched Jacobi is soon slower than syevd, and its errors approach the tolerance.
 * Its calls are kept small enough for this much workspace a stream. */
enum { EIGEN_JACOBI_MOST_SIZE = 128, EIGEN_JACOBI_BYTES = 64 << 20 };
