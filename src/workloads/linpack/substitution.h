/* Solving with the factors, and multiplying by the matrix. Vectors are whole, on every rank. */
#pragma once

#include "workloads/linpack/factors.h"

typedef struct {
    Factors *factors;
    GpuArray vector; /* what goes to the processor, and then what comes back */
    double *partial; /* for each of this rank's rows: its part of the right-hand side */
    double *block;
} Substitution;

void substitution_create(Substitution *substitution, Factors *factors);
void substitution_destroy(Substitution *substitution);

/* Both are collective. After a failure on the processor, they return at once. */
void substitution_solve(Substitution *substitution, Task *task, const double *b, double *x);

/* y = a x, where `a` is this rank's part of a matrix of doubles. */
void substitution_multiply(Substitution *substitution, Task *task, Matrix a, const double *x,
                           double *y);
