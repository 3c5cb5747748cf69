/* Checks rows of C against operands that are made or read afresh, with none of the kernels' code.
 *
 * A row of C x must match that of A (B x), for a random x, as closely as rounding usually allows. A
 * row that does not is recomputed, and fails if an element is past the most that rounding can ever
 * explain. So the check is tight, and yet never fails a right answer.
 *
 * At large sizes in single precision, that limit is more than a whole term. So for generated
 * operands, whose rounding errors are random, each row's plain sum is checked as well. */
#pragma once

#include "workloads/matmul/problem.h"

/* Data passes through the host in strips of about this many elements, or one row. */
enum { MATMUL_STRIP = 1 << 18 };

typedef struct {
    bool passed;
    Error why_not;
    long double checksum; /* the sum of the elements of C */
    double max_error;     /* the largest mismatch, relative to the size of its row's terms */
} MatmulFindings;

typedef struct Checker Checker;

Checker *checker_create(const Problem *problem, Error *error);
void checker_destroy(Checker *checker);

/* The most that a checker allocates. */
double checker_bytes(const Product *shape);

/* Adds to the findings. False only where the operands cannot be read. */
bool checker_take(Checker *checker, Range rows, const void *c, Error *error);
const MatmulFindings *checker_findings(const Checker *checker);

/* How far rounding can move the checksum (checksum.h) of the rows that were taken. */
double checker_checksum_tolerance(const Checker *checker);
