/* The system to solve: generated, or read from the user's files. */
#pragma once

#include "workloads/linpack/settings.h"
#include "workloads/npy/npy.h"

typedef struct {
    int size;
    uint64_t seed;
    NpyFile *file; /* of A; NULL where it is generated */
    double *b;
    int b_axes; /* 2 if its file has a column, which x then is too */
} Problem;

/* Close follows in any case. */
bool problem_open(Problem *problem, const Settings *settings, Error *error);
void problem_close(Problem *problem);

/* How many whole rows to ask for at a time. */
int problem_chunk_rows(const Problem *problem);

/* Whole rows of A, end to end. */
bool problem_rows(const Problem *problem, Range rows, double *into, Error *error);

/* Uniform in [-0.5, 0.5), as HPL's elements are. A's are numbered in C order. */
typedef enum { SEQUENCE_A, SEQUENCE_B, SEQUENCE_PROBES } Sequence;
void problem_generate(const Problem *problem, Sequence which, Range elements, double *into);

/* HPL's measure of a solution, from maximum norms. It passes below PASSING_RESIDUAL. */
enum { PASSING_RESIDUAL = 16 };
double problem_scaled_residual(const Problem *problem, double residual, double a, double x,
                               double b);

/* The largest magnitude; infinity if there is a NaN. */
double vector_largest(const double *vector, int count);
