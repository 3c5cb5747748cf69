/* The whole job: its shape, and where its operands come from. */
#pragma once

#include "workloads/matmul/product.h"
#include "workloads/npy/npy.h"

typedef struct {
    Product shape; /* of the whole batch, with no operands */
    bool streamed;
    uint64_t seed;
    NpyFile *files[2]; /* by Operand; NULL where the operands are generated */
} Problem;

/* From resolved settings, with no files open. */
Problem problem_from_settings(const json_t *settings);

bool problem_open_files(Problem *problem, const json_t *settings, Error *error);
void problem_close_files(Problem *problem);

/* The rows of C that a rank's work is a multiple of: whole matrices, if there are enough. */
int problem_grain(const Problem *problem, int ranks);

/* For random.h. Generated elements are uniform in [0, 1). */
uint64_t problem_sequence(const Problem *problem, Operand operand);

/* Makes or reads rows of an operand, on all of the rank's threads. `into` is only written. */
bool problem_read(const Problem *problem, Operand operand, Range rows, void *into, Error *error);
