/* The series 4/1 - 4/3 + 4/5 - ..., as the CPU and the GPU both sum it. Term k is ±4/(2k + 1).
 *
 * A block of 128 neighbouring terms goes over one common denominator. Its denominators are
 * 128 (c ± j) for the 64 values j = 1/128, 3/128 ... 127/128, and 1/(c - j) - 1/(c + j) is
 * 2j/(c² - j²). One step of polynomial division then makes the block exactly
 *
 *     PI_WEIGHT (x + x³ S(x)/T(x)),  where x = 1/(c² - PI_SHIFT).
 *
 * S has degree 62 and T degree 64, and they are the same for every block. From PI_FIRST_BLOCK on,
 * the second part is below 1.4e-11 of the first, so single precision is enough for it.
 *
 * Terms before that, and those outside whole blocks, are summed directly. */
#pragma once

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define PI_INLINE static inline __host__ __device__
#else
#define PI_INLINE static inline
#endif

enum { PI_DEGREE = 64, PI_BLOCK_TERMS = 2 * PI_DEGREE, PI_FIRST_BLOCK = 32 };

/* The shift is the one that leaves no term in x². Both are exact in binary. */
#define PI_WEIGHT (4.0 / PI_BLOCK_TERMS)
#define PI_SHIFT (1 - 3.0 / (PI_BLOCK_TERMS * PI_BLOCK_TERMS))

/* The coefficients of S and T, lowest power first. */
typedef struct {
    float s[PI_DEGREE - 1], t[PI_DEGREE + 1];
} PiFraction;

/* A sum that keeps its rounding errors: the value is high + low. */
typedef struct {
    double high, low;
} PiSum;

/* A range of terms as whole blocks, and the loose terms on either side of them. */
typedef struct {
    int64_t first_block, blocks;
    int64_t loose_begin[2], loose_end[2];
} PiPiece;

PI_INLINE PiSum pi_add(PiSum sum, double value) {
    double high = sum.high + value, taken = high - sum.high;
    PiSum result = {high, sum.low + ((sum.high - (high - taken)) + (value - taken))};
    return result;
}

PI_INLINE PiSum pi_join(PiSum a, PiSum b) {
    a.low += b.low;
    return pi_add(a, b.high);
}

/* A block's c. Exact, as are its differences. */
PI_INLINE double pi_centre(int64_t block) {
    return (double)(2 * block + 1);
}

/* Term k's part in the sum of [begin, end). Subtracting two rounded far terms would leave no
 * correct digits, so an even term takes its odd neighbour with it, and a lone one keeps its
 * remainder. */
PI_INLINE PiSum pi_loose_term(int64_t k, int64_t begin, int64_t end) {
    double denominator = (double)(2 * k + 1), numerator = k % 2 ? -4 : 4;
    PiSum term = {0, 0};
    if (k % 2 ? k == begin : k + 1 == end) {
        term.high = numerator / denominator;
        term.low = fma(-term.high, denominator, numerator) / denominator;
    } else if (k % 2 == 0) {
        term.high = 8 / (denominator * (denominator + 2));
    }
    return term;
}

PiFraction pi_fraction(void);

PiPiece pi_piece(int64_t begin, int64_t end);
