#include "gpu/cuda/blas.h"

#include "base/library.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#define FUNCTIONS(X)                                                                               \
    X(Create_v2)                                                                                   \
    X(Destroy_v2)                                                                                  \
    X(SetStream_v2)                                                                                \
    X(Sgemm_v2)                                                                                    \
    X(Dgemm_v2)                                                                                    \
    X(SgemmStridedBatched)                                                                         \
    X(DgemmStridedBatched)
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
    return blas_ok(cublas.SetStream_v2(blas, cuda_stream(stream)), error) &&
           blas_ok(single ? GEMM(S, float) : GEMM(D, double), error);
}
