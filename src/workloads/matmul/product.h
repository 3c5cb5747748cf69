/* What every kernel is asked to do. Rows of A and C are numbered through all the matrices, and work
 * is handed around as blocks: ranges that are either whole matrices or rows of one matrix. */
#pragma once

#include "workloads/precision.h"
#include "workloads/task.h"

/* Our own kernels take matrices with no side longer than this; libraries take the rest. */
enum { MATMUL_SMALL = 32 };

typedef enum { OPERAND_A, OPERAND_B } Operand;

/* C[i] = A[i] B[i] for `count` matrices, each stored by rows, one after another with no gaps. */
typedef struct {
    int rows, inner, columns; /* A is rows x inner, and B is inner x columns */
    bool single;
    int64_t count;
    void *a, *b, *c;
} Product;

bool product_is_small(const Product *product);

typedef struct {
    size_t a, b, c;
} ProductBytes;

ProductBytes product_bytes(const Product *product);

/* Of so many `rows` of A and C, and `matrices` of B, together. */
double product_data_bytes(const Product *product, double rows, double matrices);

/* The first block in `rows`, of about `wanted` rows: more, where that completes a matrix. */
Range product_block(const Product *product, Range rows, int64_t wanted);

/* Where a block's operands and results start. */
ProductBytes product_offsets(const Product *product, Range block);

/* A block as a product of its own. Operands that are NULL stay so. */
Product product_part(const Product *product, Range block);

/* The rows of an operand, numbered through all its matrices, that these rows of C depend on. */
Range product_operand_rows(const Product *product, Operand operand, Range rows);
int product_row_length(const Product *product, Operand operand);
void *product_operand_row(const Product *product, Operand operand, int64_t row);
