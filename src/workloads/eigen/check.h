/* Checks every eigenpair of every matrix, in double precision and without the solver's library. */
#pragma once

#include "workloads/eigen/backend.h"

/* Over all of a rank's eigenpairs (w, v), with V the matrix that v is a column of. */
typedef struct {
    double smallest, largest; /* w */
    double residual;          /* the largest |A v - w v| / |A| */
    double orthogonality;     /* the largest |V^T v - e|, where e is v's column of the identity */
} EigenFindings;

/* What both residual and orthogonality may reach. */
double eigen_tolerance(const EigenProblem *problem);

/* Sets `passed` and `why_not` in the verdict. False only if the data cannot be read. */
bool eigen_check(const EigenSolver *solver, Task *task, EigenFindings *findings, Verdict *verdict,
                 Error *error);
