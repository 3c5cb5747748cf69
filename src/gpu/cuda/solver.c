#include "gpu/cuda/solver.h"

#include "base/library.h"
#include "base/memory.h"

#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <stdlib.h>

// clang-format off
#define FUNCTIONS(X) \
    X(Create) X(Destroy) X(SetStream) X(CreateSyevjInfo) X(DestroySyevjInfo) \
    X(Sgetrf_bufferSize) X(Dgetrf_bufferSize) X(Sgetrf) X(Dgetrf) X(Ssyevd_bufferSize) \
    X(Dsyevd_bufferSize) X(Ssyevd) X(Dsyevd) X(SsyevjBatched_bufferSize) \
    X(DsyevjBatched_bufferSize) X(SsyevjBatched) X(DsyevjBatched)
// clang-format on
#define AS_POINTER(name) __typeof__(cusolverDn##name) *(name);
#define AS_SYMBOL(name) {"cusolverDn" #name, offsetof(Functions, name)},

typedef struct {
    FUNCTIONS(AS_POINTER)
} Functions;

static const LibrarySymbol symbols[] = {FUNCTIONS(AS_SYMBOL){0}};

static const Library library = {
    .title = "cuSOLVER",
    .file = "libcusolver.so." LIBRARY_VERSION(CUSOLVER_VER_MAJOR),
    .remedy = "install the CUDA libraries (on a Jetson: sudo apt install nvidia-jetpack) or add "
              "their folder to LD_LIBRARY_PATH, or use device=cpu",
    .symbols = symbols,
};

static Functions cusolver;

struct Solver {
    cusolverDnHandle_t handle;
    syevjInfo_t jacobi;
    CudaStream stream;
    bool watchdog;
};

static const cusolverEigMode_t job = CUSOLVER_EIG_MODE_VECTOR;
/* The lower triangle in C order, which is the one that numpy.linalg.eigh reads. */
static const cublasFillMode_t triangle = CUBLAS_FILL_MODE_UPPER;

static const char *cause(int status) {
    switch (status) {
    case CUSOLVER_STATUS_NOT_INITIALIZED:
    case CUSOLVER_STATUS_ALLOC_FAILED:
        return "it could not get GPU memory; use fewer ranks or streams on the GPU, or end other "
               "programs on it";
    case CUSOLVER_STATUS_INVALID_VALUE:
    case CUSOLVER_STATUS_NOT_SUPPORTED:
        return "this version does not take a matrix so large; lower size, or use device=cpu";
    default:
        return "run clusterrun doctor, or use device=cpu";
    }
}

bool solver_succeeded(int solver_status, int cuda_status, bool watchdog, Error *error) {
    /* A kernel that was killed can also show as one that failed. */
    if (cuda_status == cudaErrorLaunchTimeout ||
        (watchdog && cuda_status == cudaErrorLaunchFailure))
        return cuda_ok(cudaErrorLaunchTimeout,
                       "finish a cuSOLVER call, which cannot be cut into shorter pieces", error);
    return cuda_ok(cuda_status, "finish a cuSOLVER call", error) &&
           (solver_status == CUSOLVER_STATUS_SUCCESS ||
            fail(error, "cuSOLVER failed with status %d: %s", solver_status, cause(solver_status)));
}

/* cuSOLVER has one status for whatever went wrong on the device, so CUDA is asked what did. */
static bool solver_ok(const Solver *solver, cusolverStatus_t status, Error *error) {
    return status == CUSOLVER_STATUS_SUCCESS ||
           solver_succeeded(status, cudaDeviceSynchronize(), solver->watchdog, error);
}

Solver *solver_open(const Gpu *gpu, GpuStream stream, Error *error) {
    if (!library_open(&library, &cusolver, error))
        return NULL;
    Solver *solver = memory_zeroed(1, sizeof *solver);
    *solver = (Solver){.stream = cuda_stream(stream), .watchdog = gpu->info.watchdog};
    if (solver_ok(solver, cusolver.Create(&solver->handle), error) &&
        solver_ok(solver, cusolver.SetStream(solver->handle, solver->stream), error) &&
        solver_ok(solver, cusolver.CreateSyevjInfo(&solver->jacobi), error))
        return solver;
    solver_close(solver);
    return NULL;
}

void solver_close(Solver *solver) {
    if (solver && solver->jacobi)
        cusolver.DestroySyevjInfo(solver->jacobi);
    if (solver && solver->handle)
        cusolver.Destroy(solver->handle);
    free(solver);
}

static size_t element_size(SolverCall call) {
    return call.single ? sizeof(float) : sizeof(double);
}

/* The two precisions differ only in the types of their pointers. */
#define CALL(name, ...)                                                                            \
    (call.single ? cusolver.S##name(solver->handle, job, triangle, call.size, call.matrices,       \
                                    call.size, call.values, __VA_ARGS__)                           \
                 : cusolver.D##name(solver->handle, job, triangle, call.size, call.matrices,       \
                                    call.size, call.values, __VA_ARGS__))

bool solver_workspace(Solver *solver, SolverCall call, size_t *bytes, Error *error) {
    int count = 0;
    cusolverStatus_t status = call.method == SOLVER_SYEVD ? CALL(syevd_bufferSize, &count)
                                                          : CALL(syevjBatched_bufferSize, &count,
                                                                 solver->jacobi, call.count);
    *bytes = (size_t)count * element_size(call);
    /* Old versions let the count overflow. */
    return solver_ok(solver, count < 0 ? CUSOLVER_STATUS_INVALID_VALUE : status, error);
}

bool solver_queue(Solver *solver, SolverCall call, void *workspace, size_t bytes, Error *error) {
    int count = (int)(bytes / element_size(call));
    cusolverStatus_t status =
        call.method == SOLVER_SYEVD
            ? CALL(syevd, workspace, count, call.info)
            : CALL(syevjBatched, workspace, count, call.info, solver->jacobi, call.count);
    return solver_ok(solver, status, error);
}

#define GETRF(name, ...)                                                                           \
    (columns.single ? cusolver.S##name(solver->handle, columns.columns, columns.rows,              \
                                       matrix_address(columns), columns.stride, __VA_ARGS__)       \
                    : cusolver.D##name(solver->handle, columns.columns, columns.rows,              \
                                       matrix_address(columns), columns.stride, __VA_ARGS__))

bool solver_factor_workspace(Solver *solver, Matrix columns, size_t *bytes, Error *error) {
    int count = 0;
    cusolverStatus_t status = GETRF(getrf_bufferSize, &count);
    *bytes = (size_t)count * matrix_element_size(columns);
    return solver_ok(solver, count < 0 ? CUSOLVER_STATUS_INVALID_VALUE : status, error);
}

bool solver_factor(Solver *solver, Matrix columns, void *workspace, int *pivots, int *info,
                   Error *error) {
    return solver_ok(solver, GETRF(getrf, workspace, pivots, info), error);
}

bool solver_wait(Solver *solver, Error *error) {
    return solver_succeeded(CUSOLVER_STATUS_SUCCESS, cudaStreamSynchronize(solver->stream),
                            solver->watchdog, error);
}
