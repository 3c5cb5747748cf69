/* The whole job: its shape, and where its operands come from. */
#pragma once

#include "gpu/cuda/emulation_plan.h"
#include "workloads/common_keys.h"
#include "workloads/fp64.h"
#include "workloads/matmul/product.h"
#include "workloads/npy/npy.h"

typedef enum { DATA_AUTO = 1, DATA_RESIDENT, DATA_STREAMED } MatmulData;

typedef struct {
    int64_t size, batch, seed;
    Precision precision;
    MatmulData data;
    Fp64Choice fp64;
    const char *a, *b, *output;
    int64_t rows, inner, columns; /* only of files that are not square */
} MatmulSettings;

static inline MatmulSettings *matmul_settings(const Settings *settings) {
    return settings->own;
}

typedef struct {
    Product shape; /* of the whole batch, with no operands */
    bool streamed;
    Fp64Choice fp64; /* native where the key does not apply */
    uint64_t seed;
    NpyFile *files[2]; /* by Operand; NULL where the operands are generated */
} Problem;

/* From resolved settings, with no files open. */
Problem problem_from_settings(const Settings *settings);

bool problem_open_files(Problem *problem, const Settings *settings, Error *error);
void problem_close_files(Problem *problem);

/* The rows of C that a rank's work is a multiple of: whole matrices, if there are enough. */
int problem_grain(const Problem *problem, int ranks);

/* For a rank with so many rows of C. It is all zeros where FP64 will not be emulated. */
EmulationRoom problem_emulation_room(const Problem *problem, double rows, const GpuInfo *gpu);

/* For random.h. Generated elements are uniform in [0, 1). */
uint64_t problem_sequence(const Problem *problem, Operand operand);

/* Makes or reads rows of an operand, on all of the rank's threads. `into` is only written. */
bool problem_read(const Problem *problem, Operand operand, Range rows, void *into, Error *error);
/* The same, for memory that only a GPU will read: generated elements may bypass the cache. */
bool problem_read_for_gpu(const Problem *problem, Operand operand, Range rows, void *into,
                          Error *error);
