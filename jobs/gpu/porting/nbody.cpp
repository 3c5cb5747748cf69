// C++17's parallel algorithms: on the GPU with nvc++ (OFFLOAD), and otherwise on TBB's threads.
#include "nbody.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <execution>
#include <vector>

#ifdef OFFLOAD
#include <nv/target>
#else
#include <tbb/global_control.h>
#ifdef _PSTL_PAR_BACKEND_SERIAL
#error "this standard library would run the parallel algorithms on one thread"
#endif
#endif

// nvc++ shares only the heap with the GPU, and only what its own code allocates. So the data is in
// vectors, and the loops capture pointers to it by value.
template <typename Work> static void each_body(std::vector<Body> &bodies, Work work) {
    const Body *first = bodies.data();
    std::for_each(std::execution::par_unseq, bodies.begin(), bodies.end(),
                  [=](Body &body) { work(body, &body - first); });
}

static void drift(Place *places, std::vector<Body> &bodies) {
    each_body(bodies, [=](Body &body, long i) {
        places[i].x += DT * (body.vx += DT / 2 * body.ax);
        places[i].y += DT * (body.vy += DT / 2 * body.ay);
        places[i].z += DT * (body.vz += DT / 2 * body.az);
    });
}

static void kick(const Place *places, std::vector<Body> &bodies, int n, float time) {
    each_body(bodies, [=](Body &body, long i) {
        const Place me = places[i];
        float ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n; j++) {
            const float dx = places[j].x - me.x, dy = places[j].y - me.y, dz = places[j].z - me.z;
            const float square = SOFTENING * SOFTENING + dx * dx + dy * dy + dz * dz;
            const float pull = places[j].mass / (square * std::sqrt(square));
            ax += pull * dx, ay += pull * dy, az += pull * dz;
        }
        body.vx += time * (body.ax = ax);
        body.vy += time * (body.ay = ay);
        body.vz += time * (body.az = az);
    });
}

static void weigh(const Place *places, std::vector<Body> &bodies, int n) {
    each_body(bodies, [=](Body &body, long i) {
        const Place me = places[i];
        double depth = -me.mass / SOFTENING; // cancels the body's own term
        for (int j = 0; j < n; j++) {
            const float dx = places[j].x - me.x, dy = places[j].y - me.y, dz = places[j].z - me.z;
            const float square = SOFTENING * SOFTENING + dx * dx + dy * dy + dz * dz;
            depth += places[j].mass / std::sqrt(square);
        }
        body.energy_start = body.energy_end;
        body.energy_end = -me.mass * depth / 2;
    });
}

bool lacks_gpu(void) {
#ifdef OFFLOAD
    std::vector<int> on_gpu(1);
    std::for_each(std::execution::par_unseq, on_gpu.begin(), on_gpu.end(),
                  [](int &flag) { NV_IF_TARGET(NV_IS_DEVICE, (flag = 1;), (flag = 0;)) });
    return !on_gpu[0];
#else
    return false;
#endif
}

double simulate(Place *given_places, Body *given_bodies, int n, int steps) {
#ifndef OFFLOAD
    // TBB would take every hardware thread, and clusterrun gives the job's count only to OpenMP.
    using Limit = tbb::global_control;
    const char *text = std::getenv("OMP_NUM_THREADS");
    const int threads = text ? std::atoi(text) : 0;
    const auto key = Limit::max_allowed_parallelism;
    const Limit limit(key, threads > 0 ? threads : Limit::active_value(key));
#endif
    std::vector<Place> places(given_places, given_places + n);
    std::vector<Body> bodies(given_bodies, given_bodies + n);
    weigh(places.data(), bodies, n);
    kick(places.data(), bodies, n, 0);
    double seconds = -now();
    for (int step = 0; step < steps; step++) {
        drift(places.data(), bodies);
        kick(places.data(), bodies, n, DT / 2);
    }
    seconds += now();
    weigh(places.data(), bodies, n);
    std::copy(bodies.begin(), bodies.end(), given_bodies);
    return seconds;
}
