/* Makes a double-precision solution from single-precision factors, by GMRES with the factors as its
 * preconditioner. That converges for far worse matrices than repeated correction does. */
#pragma once

#include "workloads/linpack/problem.h"
#include "workloads/linpack/substitution.h"

/* GMRES starts afresh after so many iterations, each of which keeps two vectors. */
enum { REFINEMENT_CYCLE = 25, MOST_REFINEMENTS = 100 };

typedef struct {
    const Problem *problem;
    Substitution *substitution;
    Matrix a;         /* this rank's part, in double precision */
    double *row_sums; /* of the magnitudes in each of A's rows */
    /* Each row is multiplied by its scale before it is factored, to bring its largest near 1. */
    double *scales;
} Refinement;

/* Collective. It stops when the residual is as small as LAPACK's dsgesv asks, which is well past
 * HPL's test, or when it gains no more. Returns the count of iterations.
 *
 * One huge row of a user's matrix, or one huge unknown, would let a single-precision solution pass
 * either test. So each equation is divided by its row's sum, and a file's system is refined for as
 * long as that gains. */
int refinement_solve(const Refinement *refinement, Task *task, const double *b, double *x);
