#include "base/simd.h"

#include <stdint.h>

typedef float Real;
typedef Floats RealVector;
typedef int32_t Mask __attribute__((vector_size(SIMD_BYTES)));
enum { LANES = FLOAT_LANES };

/* `estimate` gives 1 / sqrt to 11 bits or more. */
#ifdef __x86_64__
#include <immintrin.h>
#if SIMD_BYTES == 64
#define estimate _mm512_rsqrt14_ps
#elif SIMD_BYTES == 32
#define estimate _mm256_rsqrt_ps
#else
#define estimate _mm_rsqrt_ps
#endif
#else
#include <arm_neon.h>

static inline RealVector estimate(RealVector square) {
    RealVector rough = vrsqrteq_f32(square);
    return rough * vrsqrtsq_f32(square, rough * rough);
}
#endif

static inline RealVector inverse_root(RealVector square) {
    RealVector y = estimate(square), e = 1 - square * (y * y);
    return y + y * e * (0.5f + 0.375f * e);
}

/* With e = 1 - square y^2, the inverse cube is y^3 (1 + 3e/2), short by 15e^2/8: at most 1e-6 with
 * SSE's and AVX2's estimate, and less than rounding with the others. */
static const Real cube_factor = -1.5f;

static inline RealVector inverse_cube(RealVector square) {
    RealVector y = estimate(square), y2 = y * y;
    return y2 * y * (square * y2 - 5.0f / 3);
}

#include "workloads/nbody/cpu_kernels.h"

NbodyCpuKernels ISA_NAME(nbody_single_kernels)(void) {
    return kernels;
}
