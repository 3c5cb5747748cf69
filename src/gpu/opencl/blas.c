#include "gpu/opencl/blas.h"

#include "base/library.h"
#include "gpu/opencl/api.h"

/* Values from CLBlast's C interface. Its own errors lie below OpenCL's. */
enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112, FIRST_OWN_ERROR = -1000 };

#define SHAPE int, int, int, size_t, size_t, size_t
#define MATRIX ClBuffer, size_t, size_t
#define GEMM(Real) SHAPE, Real, MATRIX, MATRIX, Real, MATRIX, ClQueue *, ClEvent *
#define BATCHED(Real)                                                                              \
    SHAPE, Real, MATRIX, size_t, MATRIX, size_t, Real, MATRIX, size_t, size_t, ClQueue *, ClEvent *

typedef struct {
    int (*Sgemm)(GEMM(float));
    int (*Dgemm)(GEMM(double));
    int (*SgemmStridedBatched)(BATCHED(float));
    int (*DgemmStridedBatched)(BATCHED(double));
} Functions;

#define SYMBOL(name)                                                                               \
    { "CLBlast" #name, offsetof(Functions, name) }

static const LibrarySymbol symbols[] = {
    SYMBOL(Sgemm), SYMBOL(Dgemm), SYMBOL(SgemmStridedBatched), SYMBOL(DgemmStridedBatched), {0}};

static const Library library = {
    .title = "CLBlast",
    .file = "libclblast.so.1",
    .remedy =
        "linpack and sides over 32 need it under OpenCL, so install it with 'sudo apt install "
        "libclblast1', or use device=cpu",
    .symbols = symbols,
};

static Functions clblast;

bool clblast_open(Error *error) {
    return library_open(&library, &clblast, error);
}

static bool clblast_ok(int status, Error *error) {
    return status > FIRST_OWN_ERROR
               ? opencl_ok(status, "multiply with CLBlast", error)
               : fail(error, "CLBlast failed with status %d; update it, or use device=cpu", status);
}

#define OPERAND(name, row_length) gemm->name.buffer, gemm->name.offset / real, (row_length)
#define CALL(letter)                                                                               \
    (gemm->batched                                                                                 \
         ? clblast.letter##gemmStridedBatched(ROW_MAJOR, AS_IT_IS, AS_IT_IS, m, n, k, 1,           \
                                              OPERAND(a, k), m * k, OPERAND(b, n), k * n, 0,       \
                                              OPERAND(c, n), m * n, gemm->count, &stream, NULL)    \
         : clblast.letter##gemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, m, n, k, 1, OPERAND(a, k),          \
                                OPERAND(b, n), 0, OPERAND(c, n), &stream, NULL))

bool clblast_gemm(const ClblastGemm *gemm, GpuStream stream, Error *error) {
    const size_t real = gemm->single ? sizeof(float) : sizeof(double);
    const size_t m = (size_t)gemm->rows, n = (size_t)gemm->columns, k = (size_t)gemm->inner;
    return clblast_ok(gemm->single ? CALL(S) : CALL(D), error);
}

#define STORED(matrix)                                                                             \
    (matrix).at.buffer, (matrix).at.offset / matrix_element_size(matrix), (size_t)(matrix).stride
#define SUBTRACT(letter)                                                                           \
    clblast.letter##gemm(ROW_MAJOR, TRANSPOSED, AS_IT_IS, (size_t)c.rows, (size_t)c.columns,       \
                         (size_t)a.rows, -1, STORED(a), STORED(b), 1, STORED(c), &stream, NULL)

bool clblast_subtract_product(Matrix c, Matrix a, Matrix b, GpuStream stream, Error *error) {
    return clblast_ok(c.single ? SUBTRACT(S) : SUBTRACT(D), error);
}
