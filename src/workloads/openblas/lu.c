#include "workloads/openblas/lu.h"

#include "workloads/openblas/cblas.h"
#include "workloads/openblas/openblas.h"

#include <string.h>

// NOLINTBEGIN(bugprone-macro-parentheses): Real is a type
#define FUNCTIONS(letter, Real)                                                                    \
    void (*letter##gemm)(int, int, int, int, int, int, Real, const Real *, int, const Real *, int, \
                         Real, Real *, int);                                                       \
    void (*letter##gemv)(int, int, int, int, Real, const Real *, int, const Real *, int, Real,     \
                         Real *, int);                                                             \
    void (*letter##trsm)(int, int, int, int, int, int, int, Real, const Real *, int, Real *, int); \
    void (*letter##trsv)(int, int, int, int, int, const Real *, int, Real *, int);                 \
    void (*letter##scal)(int, Real, Real *, int);                                                  \
    size_t (*i##letter##amax)(int, const Real *, int);
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
    FUNCTIONS(s, float)
    FUNCTIONS(d, double)
} Functions;

#define SYMBOL(name)                                                                               \
    { "cblas_" #name, offsetof(Functions, name) }

static const LibrarySymbol symbols[] = {SYMBOL(sgemm),
                                        SYMBOL(sgemv),
                                        SYMBOL(strsm),
                                        SYMBOL(strsv),
                                        SYMBOL(sscal),
                                        SYMBOL(isamax),
                                        SYMBOL(dgemm),
                                        SYMBOL(dgemv),
                                        SYMBOL(dtrsm),
                                        SYMBOL(dtrsv),
                                        SYMBOL(dscal),
                                        SYMBOL(idamax),
                                        {0}};

static const Library library = OPENBLAS_LIBRARY(symbols);

static Functions cblas;

bool openblas_open_for_lu(Task *task, int threads, Error *error) {
    return openblas_open(task, threads, error) && library_open(&library, &cblas, error);
}

#define CALL(like, name, ...)                                                                      \
    ((like).single ? cblas.s##name(__VA_ARGS__) : cblas.d##name(__VA_ARGS__))
#define STORED(matrix) matrix_address(matrix), (matrix).stride

void openblas_subtract_product(Matrix c, Matrix a, bool a_is_transposed, Matrix b) {
    CALL(c, gemm, ROW_MAJOR, a_is_transposed ? TRANSPOSE : NO_TRANSPOSE, NO_TRANSPOSE, c.rows,
         c.columns, b.rows, -1, STORED(a), STORED(b), 1, STORED(c));
}

void openblas_multiply_vector(Matrix a, const void *x, void *y) {
    /* Old versions multiply what y held by 0, which would keep a NaN. */
    memset(y, 0, (size_t)a.rows * matrix_element_size(a));
    CALL(a, gemv, ROW_MAJOR, NO_TRANSPOSE, a.rows, a.columns, 1, STORED(a), x, 1, 1, y, 1);
}

void openblas_subtract_rows(Matrix a, const void *x, void *y) {
    CALL(a, gemv, ROW_MAJOR, TRANSPOSE, a.rows, a.columns, -1, STORED(a), x, 1, 1, y, 1);
}

/* By columns, as these two calls see them, the factors are as they should be and b is b'. */
void openblas_solve_lower(Matrix factors, Matrix b, bool by_rows) {
    CALL(b, trsm, COLUMN_MAJOR, by_rows ? LEFT : RIGHT, LOWER, by_rows ? NO_TRANSPOSE : TRANSPOSE,
         UNIT, b.columns, b.rows, 1, STORED(factors), STORED(b));
}

void openblas_solve_vector(Matrix factors, bool is_lower, void *x) {
    CALL(factors, trsv, COLUMN_MAJOR, is_lower ? LOWER : UPPER, NO_TRANSPOSE,
         is_lower ? UNIT : NOT_UNIT, factors.rows, STORED(factors), x, 1);
}

int openblas_find_largest(Matrix row) {
    const void *first = matrix_address(row);
    const size_t at =
        row.single ? cblas.isamax(row.columns, first, 1) : cblas.idamax(row.columns, first, 1);
    return at < (size_t)row.columns ? (int)at : 0; /* with NaN, some kernels find none */
}

void openblas_scale(Matrix row, double factor) {
    if (row.single)
        cblas.sscal(row.columns, (float)factor, matrix_address(row), 1);
    else
        cblas.dscal(row.columns, factor, matrix_address(row), 1);
}
