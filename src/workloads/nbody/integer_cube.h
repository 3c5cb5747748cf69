/* A double to the power -3/2 without one FP64 instruction, for GPUs on which each costs as much as
 * 32 or 64 others. */
#pragma once

#include "workloads/nbody/body.h"

#ifdef __CUDA_ARCH__
#define UNSIGNED_HIGH_PRODUCT __umul64hi
#define SIGNED_HIGH_PRODUCT __mul64hi
#define LEADING_ZEROS __clzll
#else
#define UNSIGNED_HIGH_PRODUCT(a, b) ((uint64_t)((unsigned __int128)(a) * (b) >> 64))
#define SIGNED_HIGH_PRODUCT(a, b) ((int64_t)((__int128)(a) * (b) >> 64))
#define LEADING_ZEROS __builtin_clzll
#endif

/* Takes and gives the bits of doubles. `estimate` is the upper word of y, the inverse root to about
 * 20 bits. With e = 1 - square y², the result is y³ (1 + 3/2 e + 15/8 e²), where y³ is exact and
 * all else is good to 2^-55. What would be subnormal is 0, and what is not finite is infinity. */
PORTABLE uint64_t integer_inverse_cube(uint64_t square, uint32_t estimate) {
    const int exponent_of_y = (int)(estimate >> 20);
    const uint32_t y = (estimate & 0xfffff) | 1 << 20;
    const uint64_t y2 = (uint64_t)y * y, y3 = y2 * y;

    /* In units of 2^-64, so that the leading 1 overflows and drops out. */
    const int shift = ((int)(square >> 52) + 2 * exponent_of_y - 3066) & 3;
    const int64_t e =
        (int64_t)(0 - (UNSIGNED_HIGH_PRODUCT(square << 11 | 1ull << 63, y2 << 22) << shift));
    const int64_t rough_e = (int32_t)(e >> 16), e2 = rough_e * rough_e >> 32;
    const int64_t series = (int64_t)((uint64_t)e + (uint64_t)(e >> 1) + 2 * e2 - (e2 >> 3));
    const uint64_t cube = y3 + (uint64_t)SIGNED_HIGH_PRODUCT((int64_t)y3, series);

    const int zeros = LEADING_ZEROS(cube), exponent = 3 * exponent_of_y - 2043 - zeros;
    if (exponent < 1 || exponent > 2046)
        return exponent < 1 ? 0 : 2047ull << 52;
    /* The leading bit, and a carry from rounding, add to the exponent. */
    return ((uint64_t)(exponent - 1) << 52) + (((cube << zeros >> 10) + 1) >> 1);
}
