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
    Matrix a;      /* this rank's part, in double precision */
    double a_norm; /* the largest sum of a row's magnitudes */
    double scale;  /* the factors are of A times this, which brings its elements below 1 */
} Refinement;

/* Collective. It stops when the residual is as small as LAPACK's dsgesv asks, which is well past
 * HPL's test, or when it gains no more. Returns the count of iterations. */
int refinement_solve(const Refinement *refinement, Task *task, const double *b, double *x);
