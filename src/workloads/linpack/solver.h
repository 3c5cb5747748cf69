/* A rank's part in solving the system. As in processor.h, a failure is left in its processor. */
#pragma once

#include "workloads/linpack/elimination.h"
#include "workloads/linpack/problem.h"
#include "workloads/linpack/refinement.h"

typedef struct {
    const Problem *problem;
    bool is_mixed;
    Factors factors;
    GpuArray matrix, diagonal;
    GpuArray original, scales; /* for mixed precision: this rank's rows of A, and their scales */
    Elimination *elimination;
    Substitution substitution;
    Refinement refinement;
} LinpackSolver;

/* All but the last are collective. Destroy follows in any case. */
void linpack_solver_create(LinpackSolver *solver, Task *task, const Problem *problem);
/* Has a GPU load its kernels. The matrix must be loaded afterwards. */
void linpack_solver_warm_up(LinpackSolver *solver, Task *task);
void linpack_solver_load(LinpackSolver *solver, Task *task);
void linpack_solver_factor(LinpackSolver *solver, Task *task);
/* Returns how many times it refined. */
int linpack_solver_solve(LinpackSolver *solver, Task *task, const double *b, double *x);
void linpack_solver_destroy(LinpackSolver *solver);
