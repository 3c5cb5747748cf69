// nbody_gpu single|double BODIES STEPS: one step with the classic kernel, in which a thread owns
// one body and the others pass through shared memory. Gives the best of several block sizes.
#include "bench.h"

#include <math.h>
#include <string.h>

#include <vector>

template <typename Real> struct alignas(16) Point { Real x, y, z, mass; };

// BODIES is a multiple of THREADS.
template <typename Real, int THREADS>
__global__ void __launch_bounds__(THREADS)
    step(const Point<Real> *from, Point<Real> *to, Point<Real> *velocities, int bodies) {
    __shared__ Point<Real> tile[THREADS];
    const int i = blockIdx.x * THREADS + threadIdx.x;
    const Point<Real> me = from[i];
    const Real dt = 1e-3, softening = 1e-4;
    Real ax = 0, ay = 0, az = 0;
    for (int first = 0; first < bodies; first += THREADS) {
        tile[threadIdx.x] = from[first + threadIdx.x];
        __syncthreads();
#pragma unroll 32
        for (int j = 0; j < THREADS; j++) {
            const Real dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
            const Real inverse = rsqrt(softening + dx * dx + dy * dy + dz * dz);
            const Real pull = tile[j].mass * inverse * (inverse * inverse);
            ax += pull * dx, ay += pull * dy, az += pull * dz;
        }
        __syncthreads();
    }
    Point<Real> v = velocities[i];
    velocities[i] = v = {v.x + dt * ax, v.y + dt * ay, v.z + dt * az, 0};
    to[i] = {me.x + dt * v.x, me.y + dt * v.y, me.z + dt * v.z, me.mass};
}

// NaN if anything went wrong.
template <typename Real, int THREADS> double seconds_a_step(int bodies, int steps) {
    std::vector<Point<Real>> host(2 * bodies), velocities(bodies);
    for (int i = 0; i < bodies; i++)
        host[i] = {Real(drand48()), Real(drand48()), Real(drand48()), Real(drand48() / bodies)};
    const size_t size = bodies * sizeof host[0];
    Point<Real> *device;
    if (cudaMalloc(&device, 3 * size) != cudaSuccess)
        return NAN;
    cudaMemcpy(device, host.data(), 2 * size, cudaMemcpyHostToDevice);
    cudaMemset(device + 2 * bodies, 0, size);
    double samples[3];
    for (double &sample : samples) {
        const double start = bench_now();
        for (int i = 0; i < steps; i++)
            step<Real, THREADS><<<bodies / THREADS, THREADS>>>(device + i % 2 * bodies,
                                                               device + (1 - i % 2) * bodies,
                                                               device + 2 * bodies, bodies);
        cudaDeviceSynchronize();
        sample = (bench_now() - start) / steps;
    }
    cudaMemcpy(velocities.data(), device + 2 * bodies, size, cudaMemcpyDeviceToHost);
    cudaFree(device);
    double momentum = 0, scale = 0;
    for (int i = 0; i < bodies; i++)
        momentum += host[i].mass * velocities[i].x, scale += fabs(host[i].mass * velocities[i].x);
    const bool ok = cudaGetLastError() == cudaSuccess && fabs(momentum) < 1e-4 * scale;
    return ok ? bench_median(samples, 3) : NAN;
}

template <typename Real> double best_seconds(int bodies, int steps) {
    return fmin(
        fmin(seconds_a_step<Real, 128>(bodies, steps), seconds_a_step<Real, 256>(bodies, steps)),
        seconds_a_step<Real, 512>(bodies, steps));
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 1;
    const int bodies = int(strtod(argv[2], NULL)), steps = atoi(argv[3]);
    const double seconds = strcmp(argv[1], "single") == 0 ? best_seconds<float>(bodies, steps)
                                                          : best_seconds<double>(bodies, steps);
    printf("%.9f\n", seconds);
    return isnan(seconds);
}
