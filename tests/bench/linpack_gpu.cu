// linpack_gpu SIZE METHOD: the seconds that cuSOLVER takes for linpack's own system, which is on
// the GPU beforehand. METHOD is getrf, or the lowest precision of its refinement solver: fp32, tf32
// or fp16. It prints nothing if that solver does not converge.
#include "bench.h"
#include "workloads/random.h"

#include <cusolverDn.h>
#include <string.h>

static void require(int status) {
    if (status != 0) {
        fprintf(stderr, "linpack_gpu: status %d\n", status);
        exit(EXIT_FAILURE);
    }
}

template <class T> static T *allocate(size_t count) {
    T *memory;
    require(cudaMalloc(&memory, count * sizeof(T)));
    return memory;
}

// cuSOLVER stores by columns.
__global__ void generate(double *a, double *b, int size) {
    const int64_t column = blockIdx.x;
    for (int64_t row = threadIdx.x; row < size; row += blockDim.x)
        a[column * size + row] = random_unit(random_sequence(1, 0), row * size + column) - 0.5;
    b[column] = random_unit(random_sequence(1, 1), column) - 0.5;
}

// The median of three runs, after one that loads the kernels.
template <class Solve> static void report(double *a, double *b, int size, Solve solve) {
    double times[4];
    for (double &time : times) {
        generate<<<size, 256>>>(a, b, size);
        require(cudaDeviceSynchronize());
        const double start = bench_now();
        if (!solve())
            return;
        require(cudaDeviceSynchronize());
        time = bench_now() - start;
    }
    printf("%g\n", bench_median(times + 1, 3));
}

int main(int argc, char **argv) {
    if (argc != 3)
        return EXIT_FAILURE;
    const int size = atoi(argv[1]);
    double *a = allocate<double>((size_t)size * size), *b = allocate<double>(size);
    int *info = allocate<int>(1);
    cusolverDnHandle_t solver;
    require(cusolverDnCreate(&solver));
    if (strcmp(argv[2], "getrf") == 0) {
        int count, *pivots = allocate<int>(size);
        require(cusolverDnDgetrf_bufferSize(solver, size, size, a, size, &count));
        double *workspace = allocate<double>(count);
        report(a, b, size, [&] {
            require(cusolverDnDgetrf(solver, size, size, a, size, workspace, pivots, info));
            return true;
        });
        return EXIT_SUCCESS;
    }
#if CUSOLVER_VER_MAJOR >= 11
    cusolverDnIRSParams_t parameters;
    cusolverDnIRSInfos_t findings;
    const bool is_single = strcmp(argv[2], "fp32") == 0;
    require(cusolverDnIRSParamsCreate(&parameters));
    require(cusolverDnIRSInfosCreate(&findings));
    require(cusolverDnIRSParamsSetSolverPrecisions(parameters, CUSOLVER_R_64F,
                                                   is_single ? CUSOLVER_R_32F
                                                   : strcmp(argv[2], "tf32") == 0
                                                       ? CUSOLVER_R_TF32
                                                       : CUSOLVER_R_16F));
    require(cusolverDnIRSParamsSetRefinementSolver(
        parameters, is_single ? CUSOLVER_IRS_REFINE_CLASSICAL : CUSOLVER_IRS_REFINE_GMRES));
    require(cusolverDnIRSParamsDisableFallback(parameters));
    size_t bytes;
    require(cusolverDnIRSXgesv_bufferSize(solver, parameters, size, 1, &bytes));
    char *workspace = allocate<char>(bytes);
    double *x = allocate<double>(size);
    report(a, b, size, [&] {
        int iterations = -1;
        const int status = cusolverDnIRSXgesv(solver, parameters, findings, size, 1, a, size, b,
                                              size, x, size, workspace, bytes, &iterations, info);
        fprintf(stderr, "%s: status %d after %d iterations\n", argv[2], status, iterations);
        return status == 0 && iterations >= 0;
    });
#endif
    return EXIT_SUCCESS;
}
