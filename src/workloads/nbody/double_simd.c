#include "base/simd.h"

#include <stdint.h>

typedef double Real;
typedef Doubles RealVector;
typedef int64_t Mask __attribute__((vector_size(SIMD_BYTES)));
enum { LANES = DOUBLE_LANES };

/* `estimate` gives 1 / sqrt to 14 bits or more. SSE2 and AVX2 have none for doubles, and theirs
 * for floats would hold only within a float's range, so they divide. */
#ifdef __x86_64__
#include <immintrin.h>
#if SIMD_BYTES == 64
#define estimate _mm512_rsqrt14_pd
#elif SIMD_BYTES == 32
#define root _mm256_sqrt_pd
#else
#define root _mm_sqrt_pd
#endif
#else
#include <arm_neon.h>
#define estimate refined_estimate

static inline RealVector refined_estimate(RealVector square) {
    RealVector rough = vrsqrteq_f64(square);
    return rough * vrsqrtsq_f64(square, rough * rough);
}
#endif

static const Real cube_factor = 1;

#ifdef estimate
/* y (1 - e)^(-1/2) and y^3 (1 - e)^(-3/2) as series, whose next terms are at most 6e-16. */
static inline RealVector inverse_root(RealVector square) {
    RealVector y = estimate(square), e = 1 - square * (y * y);
    return y + y * e * (0.5 + e * (3.0 / 8 + e * (5.0 / 16)));
}

static inline RealVector inverse_cube(RealVector square) {
    RealVector y = estimate(square), y2 = y * y, e = 1 - square * y2;
    return y2 * y * (1 + e * (1.5 + e * (15.0 / 8 + e * (35.0 / 16))));
}
#else
static inline RealVector inverse_root(RealVector square) {
    return 1 / root(square);
}

static inline RealVector inverse_cube(RealVector square) {
    return 1 / (square * root(square));
}
#endif

#include "workloads/nbody/cpu_kernels.h"

NbodyCpuKernels ISA_NAME(nbody_double_kernels)(void) {
    return kernels;
}
