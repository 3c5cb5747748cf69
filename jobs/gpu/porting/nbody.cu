// Plain CUDA, with the classic kernel: a thread owns one body, and the others pass through shared
// memory a tile at a time.
#include "nbody.h"

#include <stdio.h>
#include <stdlib.h>

constexpr int THREADS = 256;

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        printf("CUDA failed: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

__global__ void drift(Place *places, Body *bodies, int n) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n) {
        places[i].x += DT * (bodies[i].vx += DT / 2 * bodies[i].ax);
        places[i].y += DT * (bodies[i].vy += DT / 2 * bodies[i].ay);
        places[i].z += DT * (bodies[i].vz += DT / 2 * bodies[i].az);
    }
}

// Threads past the last body still help to fill the tiles, and the last tile's spare places have no
// mass.
__global__ void kick(const Place *places, Body *bodies, int n, float time) {
    __shared__ Place tile[THREADS];
    const int lane = threadIdx.x, i = blockIdx.x * THREADS + lane;
    const Place me = places[min(i, n - 1)];
    float ax = 0, ay = 0, az = 0;
    for (int first = 0; first < n; first += THREADS) {
        tile[lane] = first + lane < n ? places[first + lane] : Place{};
        __syncthreads();
#pragma unroll 32
        for (int j = 0; j < THREADS; j++) {
            const float dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
            const float inverse = rsqrtf(SOFTENING * SOFTENING + dx * dx + dy * dy + dz * dz);
            const float pull = tile[j].mass * inverse * (inverse * inverse);
            ax += pull * dx, ay += pull * dy, az += pull * dz;
        }
        __syncthreads();
    }
    if (i < n) {
        bodies[i].vx += time * (bodies[i].ax = ax);
        bodies[i].vy += time * (bodies[i].ay = ay);
        bodies[i].vz += time * (bodies[i].az = az);
    }
}

__global__ void weigh(const Place *places, Body *bodies, int n) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= n)
        return;
    const Place me = places[i];
    double depth = -me.mass / SOFTENING; // cancels the body's own term
    for (int j = 0; j < n; j++) {
        const float dx = places[j].x - me.x, dy = places[j].y - me.y, dz = places[j].z - me.z;
        depth += places[j].mass / sqrtf(SOFTENING * SOFTENING + dx * dx + dy * dy + dz * dz);
    }
    bodies[i].energy_start = bodies[i].energy_end;
    bodies[i].energy_end = -me.mass * depth / 2;
}

bool lacks_gpu(void) {
    int count = 0;
    return cudaGetDeviceCount(&count) != cudaSuccess || count == 0;
}

double simulate(Place *host_places, Body *host_bodies, int n, int steps) {
    Place *places;
    Body *bodies;
    check(cudaMalloc(&places, n * sizeof(Place)));
    check(cudaMalloc(&bodies, n * sizeof(Body)));
    check(cudaMemcpy(places, host_places, n * sizeof(Place), cudaMemcpyHostToDevice));
    check(cudaMemcpy(bodies, host_bodies, n * sizeof(Body), cudaMemcpyHostToDevice));
    const int blocks = (n + THREADS - 1) / THREADS;

    weigh<<<blocks, THREADS>>>(places, bodies, n);
    kick<<<blocks, THREADS>>>(places, bodies, n, 0);
    drift<<<1, THREADS>>>(places, bodies, 0); // a kernel's first launch loads it
    check(cudaDeviceSynchronize());
    double seconds = -now();
    for (int step = 0; step < steps; step++) {
        drift<<<blocks, THREADS>>>(places, bodies, n);
        kick<<<blocks, THREADS>>>(places, bodies, n, DT / 2);
    }
    check(cudaDeviceSynchronize());
    seconds += now();
    weigh<<<blocks, THREADS>>>(places, bodies, n);
    check(cudaGetLastError());

    check(cudaMemcpy(host_bodies, bodies, n * sizeof(Body), cudaMemcpyDeviceToHost));
    check(cudaFree(places));
    check(cudaFree(bodies));
    return seconds;
}
