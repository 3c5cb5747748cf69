/* One source for CPU threads, OpenACC and OpenMP offload; only the macros below differ. */
#include "nbody.h"

#include <math.h>

#if defined(_OPENACC)
#include <openacc.h>
#define KEEP_ON_DEVICE _Pragma("acc data copy(bodies[0:n]) copyin(places[0:PADDED(n)])")
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define EACH_BODY                                                                                  \
    PRAGMA(acc parallel loop gang vector num_gangs((n + 127) / 128) vector_length(128)             \
               present(places [0:n], bodies [0:n]))
#define EACH_OTHER _Pragma("acc loop seq")
#define AT_ONCE 64
#define ONCE_ON_DEVICE _Pragma("acc parallel num_gangs(1) copyout(fell_back)")
#define FELL_BACK acc_on_device(acc_device_host)
#elif defined(OFFLOAD)
#include <omp.h>
#define KEEP_ON_DEVICE                                                                             \
    _Pragma("omp target data map(tofrom: bodies[0:n]) map(to: places[0:PADDED(n)])")
#define EACH_BODY _Pragma("omp target teams distribute parallel for simd")
#define EACH_OTHER
#define AT_ONCE 8
#define ONCE_ON_DEVICE _Pragma("omp target map(from: fell_back)")
#define FELL_BACK omp_is_initial_device()
#else
#define KEEP_ON_DEVICE
#define EACH_BODY _Pragma("omp parallel for")
#define EACH_OTHER _Pragma("omp simd reduction(+: ax, ay, az)")
#define AT_ONCE 1
#define ONCE_ON_DEVICE
#define FELL_BACK 0
#endif

/* mass / distance^3. On a GPU, GCC makes long, exactly rounded sequences of sqrtf and of a
 * division, and has no way to ask for the hardware's reciprocal square root. */
#if defined(_OPENACC) && !defined(__NVCOMPILER)
#pragma acc routine seq
static inline float pull_of(float mass, float square) {
    float inverse;
    if (acc_on_device(acc_device_nvidia)) /* settled when compiling, so the host never sees this */
        __asm__("rsqrt.approx.ftz.f32 %0, %1;" : "=r"(inverse) : "r"(square));
    else
        inverse = 1 / sqrtf(square);
    return mass * inverse * (inverse * inverse);
}
#elif defined(OFFLOAD) && !defined(__NVCOMPILER)
/* OpenMP's declare variant fails to build with that in GCC 12. But log2f and exp2f become the
 * hardware's approximations under -funsafe-math-optimizations. */
#define pull_of(mass, square) (exp2f(-1.5f * log2f(square)) * (mass))
#else
#define pull_of(mass, square) ((mass) / (sqrtf(square) * (square)))
#endif

static void drift(Place *places, Body *bodies, int n) {
    EACH_BODY
    for (int i = 0; i < n; i++) {
        places[i].x += DT * (bodies[i].vx += DT / 2 * bodies[i].ax);
        places[i].y += DT * (bodies[i].vy += DT / 2 * bodies[i].ay);
        places[i].z += DT * (bodies[i].vz += DT / 2 * bodies[i].az);
    }
}

static void kick(const Place *places, Body *bodies, int n, float time) {
    EACH_BODY
    for (int i = 0; i < n; i++) {
        float x = places[i].x, y = places[i].y, z = places[i].z, ax = 0, ay = 0, az = 0;
        /* For a GPU, GCC unrolls a loop only if its length is fixed. */
        EACH_OTHER
        for (int first = 0; first < n; first += AT_ONCE) {
#pragma GCC unroll 64
            for (int j = 0; j < AT_ONCE; j++) {
                const Place *other = places + first + j;
                float dx = other->x - x, dy = other->y - y, dz = other->z - z;
                float square = SOFTENING * SOFTENING + dx * dx + dy * dy + dz * dz;
                float pull = pull_of(other->mass, square);
                ax += pull * dx, ay += pull * dy, az += pull * dz;
            }
        }
        bodies[i].vx += time * (bodies[i].ax = ax);
        bodies[i].vy += time * (bodies[i].ay = ay);
        bodies[i].vz += time * (bodies[i].az = az);
    }
}

/* The value before moves to energy_start. */
static void weigh(const Place *places, Body *bodies, int n) {
    EACH_BODY
    for (int i = 0; i < n; i++) {
        double depth = -places[i].mass / SOFTENING; /* cancels the body's own term */
        for (int j = 0; j < n; j++) {
            float dx = places[j].x - places[i].x, dy = places[j].y - places[i].y,
                  dz = places[j].z - places[i].z;
            depth += places[j].mass / sqrtf(SOFTENING * SOFTENING + dx * dx + dy * dy + dz * dz);
        }
        bodies[i].energy_start = bodies[i].energy_end;
        bodies[i].energy_end = -places[i].mass * depth / 2;
    }
}

bool lacks_gpu(void) {
    int fell_back;
    ONCE_ON_DEVICE
    fell_back = FELL_BACK;
    return fell_back;
}

double simulate(Place *places, Body *bodies, int n, int steps) {
    double seconds;
    KEEP_ON_DEVICE {
        weigh(places, bodies, n);
        kick(places, bodies, n, 0);
        seconds = -now();
        for (int step = 0; step < steps; step++) {
            drift(places, bodies, n);
            kick(places, bodies, n, DT / 2);
        }
        seconds += now();
        weigh(places, bodies, n);
    }
    return seconds;
}
