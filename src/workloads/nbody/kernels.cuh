// What kernels.cu and kernels_fused.cu share: a pair's arithmetic, and the move of one body.
#pragma once

#include <math.h>
#include <stdint.h>

extern "C" {
#include "workloads/nbody/cuda.h"
#include "workloads/nbody/integer_cube.h"
}

constexpr int WARP = NBODY_GROUP;

template <typename Real> struct alignas(16) Point { Real x, y, z, mass; };

template <typename Real> struct Sum { Real x, y, z; };

// The kinds of arithmetic. In each, inverse_cube() leaves out CUBE_FACTOR, which is applied to
// sums.
struct Single {
    using Real = float;
    static constexpr Real CUBE_FACTOR = 1;
    static constexpr bool IS_LONG = false; // too long to unroll

    // Good to 2^-22. Unlike rsqrtf, it spends nothing on subnormal arguments.
    static __device__ float inverse_root(float square) {
        float y;
        asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(square));
        return y;
    }

    static __device__ float inverse_cube(float square) {
        const float y = inverse_root(square);
        return y * y * y;
    }
};

struct Double {
    using Real = double;
    static constexpr Real CUBE_FACTOR = 1.875;
    static constexpr bool IS_LONG = false;

    // Good to about 2^-20, so the series in e = 1 - square y² stop short by less than 2^-55.
    static __device__ double estimate(double square) {
        double y;
        asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(square));
        return y;
    }

    static __device__ double inverse_root(double square) {
        const double y = estimate(square), e = fma(-square, y * y, 1.0);
        return fma(y * e, fma(e, 0.375, 0.5), y);
    }

    // y³ (1 + 3/2 e + 15/8 e²), where completing the square saves an instruction.
    static __device__ double inverse_cube(double square) {
        constexpr double OFFSET = 1.4 - 1, REST = 1 / CUBE_FACTOR - OFFSET * OFFSET;
        const double y = estimate(square), y2 = y * y, shifted_e = fma(-square, y2, 1 + OFFSET);
        return y2 * y * fma(shifted_e, shifted_e, REST);
    }
};

// For GPUs with slow FP64: the inverse cube is computed with integer instructions.
struct SparingDouble : Double {
    static constexpr Real CUBE_FACTOR = 1;
    static constexpr bool IS_LONG = true;

    static __device__ double inverse_cube(double square) {
        return __longlong_as_double(
            integer_inverse_cube(__double_as_longlong(square), __double2hiint(estimate(square))));
    }
};

template <typename Real> __device__ Real squared(Real dx, Real dy, Real dz, Real softening) {
    return fma(dz, dz, fma(dy, dy, fma(dx, dx, softening)));
}

template <typename Real>
__device__ void move_body(Body *body, int index, Sum<Real> sum, const NbodyMove &move,
                          uint64_t *fault) {
    if (!isfinite(sum.x) || !isfinite(sum.y) || !isfinite(sum.z))
        atomicMin(reinterpret_cast<unsigned long long *>(fault),
                  static_cast<unsigned long long>(nbody_fault(move.step, index)));
    nbody_move_axis(body, 0, sum.x, &move);
    nbody_move_axis(body, 1, sum.y, &move);
    nbody_move_axis(body, 2, sum.z, &move);
}
