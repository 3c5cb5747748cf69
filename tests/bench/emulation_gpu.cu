// emulation_gpu SIZE COUNT: so many whole INT8 products of random bytes, one after another, in the
// layout that tensor cores take. SIZE is a multiple of 16.
#include "bench.h"

#include <cublas_v2.h>

constexpr int THREADS = 256, WARMUP = 2, REPEATS = 9;

static void require(bool ok) {
    if (!ok)
        exit(1);
}

__global__ void fill(int8_t *array, size_t count) {
    const size_t i = size_t(blockIdx.x) * THREADS + threadIdx.x, mixed = i * 0x9e3779b97f4a7c15u;
    if (i < count)
        array[i] = int8_t((mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9u >> 56);
}

int main(int argc, char **argv) {
    require(argc == 3);
    const int n = atoi(argv[1]), count = atoi(argv[2]), one = 1, zero = 0;
    const size_t elements = size_t(n) * n;
    int8_t *a;
    int *c;
    cublasHandle_t handle;
    require(!cudaMalloc(&a, 2 * elements) && !cudaMalloc(&c, elements * sizeof *c) &&
            !cublasCreate(&handle));
    fill<<<2 * elements / THREADS + 1, THREADS>>>(a, 2 * elements);
    double samples[WARMUP + REPEATS];
    for (double &sample : samples) {
        const double start = bench_now();
        for (int i = 0; i < count; i++)
            require(!cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, a, CUDA_R_8I, n,
                                  a + elements, CUDA_R_8I, n, &zero, c, CUDA_R_32I, n, CUDA_R_32I,
                                  CUBLAS_GEMM_DEFAULT_TENSOR_OP));
        require(!cudaStreamSynchronize(0));
        sample = bench_now() - start;
    }
    printf("%.9f\n", bench_median(samples + WARMUP, REPEATS));
    return 0;
}
