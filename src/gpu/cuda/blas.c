#include "gpu/cuda/blas.h"

#include "base/library.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

// clang-format off
#define FUNCTIONS(X) \
    X(Create_v2) X(GemmStridedBatchedEx) X(Destroy_v2) X(SetStream_v2) X(Sgemm_v2) \
    X(Dgemm_v2) X(GemmEx) X(Sgemv_v2) X(Dgemv_v2) X(Strsm_v2) X(Dtrsm_v2) X(Strsv_v2) \
    X(Dtrsv_v2) X(SgemmStridedBatched) X(DgemmStridedBatched)
// clang-format on
#define AS_POINTER(name) __typeof__(cublas##name) *(name);
#define AS_SYMBOL(name) {"cublas" #name, offsetof(Functions, name)},

typedef struct {
    FUNCTIONS(AS_POINTER)
} Functions;

static const LibrarySymbol symbols[] = {FUNCTIONS(AS_SYMBOL){0}};

static const Library library = {
    .title = "cuBLAS",
    .file = "libcublas.so." LIBRARY_VERSION(CUBLAS_VER_MAJOR),
    .remedy = "install the CUDA libraries (on a Jetson: sudo apt install nvidia-jetpack) or add "
              "their folder to LD_LIBRARY_PATH, or use device=cpu",
    .symbols = symbols,
};

static Functions cublas;

/* cuBLAS has one status for whatever went wrong on the device, so CUDA is asked what did. */
static bool blas_ok(cublasStatus_t status, Error *error) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return true;
    bool no_memory =
        status == CUBLAS_STATUS_NOT_INITIALIZED || status == CUBLAS_STATUS_ALLOC_FAILED;
    return cuda_ok(cudaDeviceSynchronize(), "finish a cuBLAS call", error) &&
           fail(error, "cuBLAS failed with status %d: %s", (int)status,
                no_memory ? "it could not get GPU memory; use fewer ranks on the GPU, or end other "
                            "programs on it"
                          : "run clusterrun doctor, or use device=cpu");
}

Blas *blas_open(Error *error) {
    Blas *blas;
    return library_open(&library, &cublas, error) && blas_ok(cublas.Create_v2(&blas), error) ? blas
                                                                                             : NULL;
}

void blas_close(Blas *blas) {
    if (blas)
        cublas.Destroy_v2(blas);
}

bool blas_use_stream(Blas *blas, GpuStream stream, Error *error) {
    return blas_ok(cublas.SetStream_v2(blas, cuda_stream(stream)), error);
}

bool blas_double_product(Blas *blas, const DoubleProduct *product, GpuStream stream, Error *error) {
    const double alpha = product->subtract ? -1 : 1, beta = product->subtract;
    return blas_use_stream(blas, stream, error) &&
           blas_ok(cublas.Dgemm_v2(blas, product->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N,
                                   product->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N, product->m,
                                   product->n, product->k, &alpha, product->a, product->lda,
                                   product->b, product->ldb, &beta, product->c, product->ldc),
                   error);
}

#if CUBLAS_VER_MAJOR >= 11
#define SUM_IN_INT32 CUBLAS_COMPUTE_32I
#else
#define SUM_IN_INT32 CUDA_R_32I
#endif

bool blas_int8_products(Blas *blas, const Int8Products *products, GpuStream stream, Error *error) {
    const int m = products->m, n = products->n, k = products->k, one = 1, zero = 0;
    if (!blas_use_stream(blas, stream, error))
        return false;
    if (products->count == 1)
        return blas_ok(cublas.GemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &one, products->a,
                                     CUDA_R_8I, k, products->b, CUDA_R_8I, k, &zero, products->c,
                                     CUDA_R_32I, m, SUM_IN_INT32, CUBLAS_GEMM_DEFAULT_TENSOR_OP),
                       error);
    return blas_ok(cublas.GemmStridedBatchedEx(
                       blas, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &one, products->a, CUDA_R_8I, k,
                       (long long)m * k, products->b, CUDA_R_8I, k, (long long)n * k, &zero,
                       products->c, CUDA_R_32I, m, (long long)m * n, products->count, SUM_IN_INT32,
                       CUBLAS_GEMM_DEFAULT_TENSOR_OP),
                   error);
}

/* cuBLAS stores by columns, so it sees the transposes, and is asked for c' = b' a'. */
#define GEMM(letter, Real)                                                                         \
    (count == 1 ? cublas.letter##gemm_v2(blas, CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, inner,     \
                                         &(Real){1}, b, columns, a, inner, &(Real){0}, c, columns) \
                : cublas.letter##gemmStridedBatched(                                               \
                      blas, CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, inner, &(Real){1}, b,         \
                      columns, (long long)inner * columns, a, inner, (long long)rows * inner,      \
                      &(Real){0}, c, columns, (long long)rows * columns, count))

bool blas_gemm(Blas *blas, bool single, int rows, int columns, int inner, int count, const void *a,
               const void *b, void *c, GpuStream stream, Error *error) {
    return blas_use_stream(blas, stream, error) &&
           blas_ok(single ? GEMM(S, float) : GEMM(D, double), error);
}

#define STORED(matrix) matrix_address(matrix), (matrix).stride

#define SUBTRACT(letter, Real)                                                                     \
    cublas.letter##gemm_v2(blas, CUBLAS_OP_N, CUBLAS_OP_T, c.columns, c.rows, a.rows, &(Real){-1}, \
                           STORED(b), STORED(a), &(Real){1}, STORED(c))

bool blas_subtract_product(Blas *blas, Matrix c, Matrix a, Matrix b, Error *error) {
    return blas_ok(c.single ? SUBTRACT(S, float) : SUBTRACT(D, double), error);
}

#if CUBLAS_VER_MAJOR >= 11
#define SUM_IN_SINGLE CUBLAS_COMPUTE_32F
#else
#define SUM_IN_SINGLE CUDA_R_32F
#endif

bool blas_subtract_half_product(Blas *blas, Matrix c, Matrix a, Matrix b, float scale,
                                Error *error) {
    return blas_ok(cublas.GemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_T, c.columns, c.rows, a.rows,
                                 &(float){-scale}, matrix_address(b), CUDA_R_16F, b.stride,
                                 matrix_address(a), CUDA_R_16F, a.stride, &(float){1},
                                 matrix_address(c), CUDA_R_32F, c.stride, SUM_IN_SINGLE,
                                 CUBLAS_GEMM_DEFAULT_TENSOR_OP),
                   error);
}

#define GEMV(letter, Real)                                                                         \
    cublas.letter##gemv_v2(blas, CUBLAS_OP_T, a.columns, a.rows, &(Real){1}, STORED(a),            \
                           cuda_address(x), 1, &(Real){0}, cuda_address(y), 1)

bool blas_multiply_vector(Blas *blas, Matrix a, GpuPointer x, GpuPointer y, Error *error) {
    return blas_ok(a.single ? GEMV(S, float) : GEMV(D, double), error);
}

#define TRSM(letter, Real)                                                                         \
    cublas.letter##trsm_v2(blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T,           \
                           CUBLAS_DIAG_UNIT, b.columns, b.rows, &(Real){1}, STORED(factors),       \
                           STORED(b))

bool blas_solve_lower(Blas *blas, Matrix factors, Matrix b, Error *error) {
    return blas_ok(b.single ? TRSM(S, float) : TRSM(D, double), error);
}

#define TRSV(letter)                                                                               \
    cublas.letter##trsv_v2(blas, is_lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,       \
                           CUBLAS_OP_N, is_lower ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT,        \
                           factors.rows, STORED(factors), cuda_address(x), 1)

bool blas_solve_vector(Blas *blas, Matrix factors, bool is_lower, GpuPointer x, Error *error) {
    return blas_ok(factors.single ? TRSV(S) : TRSV(D), error);
}
