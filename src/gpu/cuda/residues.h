/* A double-precision dot product from INT8 ones: the second scheme of Ozaki, Uchino and Imamura.
 *
 * Each of the two vectors is scaled by a power of two to a 2-norm of at most 2^58, and rounded to
 * integers. Their dot product is then at most 2^116 in magnitude, which is under half the product
 * of the moduli. So the dot products of the residues fix it exactly (Chinese remainder theorem).
 *
 * Only the rounding to integers errs: by at most half of the two 1-norms, or sqrt(k) 2^58. That is
 * too much where one vector is large only where the other is small. So one more dot product, of
 * magnitudes that are rounded down to 7 bits, bounds the sum of the terms' magnitudes from below.
 *
 * Doubles are passed as their bits: nothing here uses the FP64 unit. */
#pragma once

#include "gpu/soft_double.h"

#ifdef __CUDA_ARCH__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED
#endif

enum {
    MODULI = 15,
    PLANES = MODULI + 1,  /* the INT8 copies of an operand, of which the magnitudes are the last */
    MOST_DEPTH = 1 << 14, /* of the vectors, so that an INT8 dot product is at most 2^28 */
    NORM_BITS = 58,
    LIMBS = 4,
    LIMB_BITS = 30,
    RECIPROCAL_BITS = 20,
};

/* Exponents that mark a vector. Added to any other, the first is still far below a real one unless
 * the other is the second. */
enum { EXPONENT_OF_ZEROS = -(1 << 20), EXPONENT_NOT_FINITE = 1 << 21 };

/* Limbs of either sign are half as large, which keeps residues_join()'s sums within 64 bits. */
typedef struct {
    int value;
    int32_t basis[LIMBS]; /* the number nearest 0 that is 1 modulo it, and 0 modulo the others */
} Modulus;

/* Coprime, and as large as a byte allows. Their product is 2^117.8. In an unrolled loop the table
 * turns into the instructions' constants. */
PORTABLE Modulus residues_modulus(int which) {
    const Modulus moduli[MODULI] = {
        {256, {441636353, 68865391, -220618198, -27969971}},
        {255, {-247384576, -114584474, -80104579, -106883857}},
        {253, {-95114752, 245464925, 122232755, -56603262}},
        {251, {157535744, 246779185, 25534189, -64416127}},
        {247, {-11122688, -403197228, 223798433, 112215948}},
        {241, {-190041856, 40181775, 234926760, 958414}},
        {239, {174363392, -179059371, 295739389, -95677008}},
        {233, {-1716224, 34562044, -450136390, 79305692}},
        {229, {-326120192, -284993264, -143543805, 65561392}},
        {227, {-426863360, -136317100, 368610223, 64103978}},
        {223, {-207970048, 157840680, -282849296, 98398626}},
        {217, {-150286336, 452752394, -166646554, 85153116}},
        {211, {404951040, 19846107, -132346369, 52544719}},
        {199, {-456040704, 462242288, -387195042, -82409174}},
        {197, {231243520, 483489789, 301630980, 106695341}},
    };
    return moduli[which];
}

/* What depends on the vectors' length alone. */
typedef struct {
    int magnitude_shift;
    /* With a product of magnitudes of at least this, the error is within min(k, 4 sqrt(k)) 2^-53 of
     * the sum of the terms' magnitudes. Native FP64 promises only the first. */
    int32_t least_magnitude;
} Accuracy;

static inline Accuracy residues_accuracy(int depth) {
    int shift = NORM_BITS - 5; /* an element of the usual size then has a magnitude of 16 to 64 */
    for (int left = depth - 1; left > 0; left /= 4)
        shift--;
    const double root = sqrt((double)depth), error = ldexp(root, NORM_BITS);
    const double allowed_for_each = ldexp(fmin((double)depth, 4 * root), 2 * shift - 53);
    const Accuracy accuracy = {shift, (int32_t)ceil(error / allowed_for_each) + 1};
    return accuracy;
}

/* Scaling takes two passes over a vector: the largest of residues_rank(), and then the sum of
 * residues_square(). Both are integers, so that their order does not matter. */
PORTABLE uint32_t residues_rank(uint64_t bits) {
    return ((uint32_t)(bits >> 32) & 0x7fffffff) | ((uint32_t)bits != 0);
}

PORTABLE int residues_field(uint32_t high_word) {
    const int field = (int)(high_word >> 20 & 0x7ff);
    return field ? field : 1;
}

PORTABLE uint32_t residues_leading_bits(uint32_t high_word) {
    return (high_word & 0xfffff) | (high_word & 0x7ff00000 ? 1u << 20 : 0);
}

/* Rounded up, where the largest element has 21 bits. */
PORTABLE uint64_t residues_square(uint64_t bits, uint32_t largest) {
    const uint32_t high = (uint32_t)(bits >> 32);
    const int shift = residues_field(largest) - residues_field(high);
    const uint32_t above = (residues_leading_bits(high) >> (shift < 31 ? shift : 31)) + 1;
    return (uint64_t)above * above;
}

/* The vector is 2^exponent times its integers. */
PORTABLE int residues_exponent(uint32_t largest, uint64_t squares) {
    if (largest == 0 || largest >= 0x7ff00000)
        return largest ? EXPONENT_NOT_FINITE : EXPONENT_OF_ZEROS;
    /* Only subnormals are under 2^40, and no mantissa may need a longer shift than a normal one. */
    const int norm_bits = (65 - SOFT_LEADING_ZEROS(squares | (uint64_t)1 << 40)) / 2;
    return residues_field(largest) - DOUBLE_BIAS - 20 + norm_bits - NORM_BITS;
}

typedef struct {
    uint64_t biased; /* the integer plus 2^(NORM_BITS + 1) */
    uint32_t magnitude;
} Scaled;

/* A marked vector becomes all zeros. */
PORTABLE Scaled residues_scale(uint64_t bits, int exponent, Accuracy accuracy) {
    const uint32_t high = (uint32_t)(bits >> 32);
    const uint64_t mantissa = (uint64_t)residues_leading_bits(high) << 32 | (uint32_t)bits;
    const uint32_t shift =
        (uint32_t)(5 + exponent + DOUBLE_BIAS + DOUBLE_BITS - residues_field(high));
    const uint64_t halves = mantissa << 6 >> (shift < 63 ? shift : 63), whole = (halves + 1) >> 1;
    const uint32_t magnitude = (uint32_t)(halves >> 32) >> (accuracy.magnitude_shift + 1 - 32);
    const Scaled scaled = {((uint64_t)2 << NORM_BITS) + (high >> 31 ? -whole : whole),
                           magnitude < 127 ? magnitude : 127};
    return scaled;
}

PORTABLE uint32_t residues_add_byte_products(uint32_t a, uint32_t b, uint32_t sum) {
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 610
    return __dp4a(a, b, sum);
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 255) * (b >> shift & 255);
    return sum;
#endif
}

/* Of a sum under 2^20; the low byte is the residue, as an int8_t. Such a sum's bits are also a
 * subnormal float, whose products are rounded to integers. So two FP32 instructions take off the
 * nearest multiple. */
PORTABLE uint32_t residues_reduce_sum(uint32_t whole, int modulus) {
    union {
        uint32_t whole;
        float subnormal;
    } sum = {whole};
    const float multiple = sum.subnormal * (1 / (float)modulus);
    sum.subnormal = fmaf(multiple, (float)(256 - modulus), sum.subnormal);
    return sum.whole;
}

/* The same of a Scaled, from its bytes and what each is worth. */
PORTABLE uint32_t residues_reduce(uint64_t biased, int modulus) {
    if (modulus == 256)
        return (uint32_t)biased;
    uint64_t worths = 0;
    UNROLLED
    for (int shift = 0; shift < 64; shift += 8)
        worths |= ((uint64_t)1 << shift) % modulus << shift;
    uint32_t sum = (uint32_t)(modulus - ((uint64_t)2 << NORM_BITS) % modulus);
    sum = residues_add_byte_products((uint32_t)biased, (uint32_t)worths, sum);
    sum = residues_add_byte_products((uint32_t)(biased >> 32), (uint32_t)(worths >> 32), sum);
    return residues_reduce_sum(sum, modulus);
}

/* `exponent` is the sum of the two vectors'. */
PORTABLE bool residues_suffice(int32_t magnitudes, int exponent, Accuracy accuracy) {
    return magnitudes >= accuracy.least_magnitude || exponent < EXPONENT_OF_ZEROS / 2;
}

/* The bits of the dot product, correctly rounded from that of the integers. */
PORTABLE uint64_t residues_join(const int32_t products[MODULI], int exponent) {
    /* The moduli's product, and 2^(64 + RECIPROCAL_BITS) over it in units of the top limb. */
    const int32_t product[LIMBS] = {370811136, 20131316, -290967503, 230977827};
    const uint64_t reciprocal = 0x12983f5dbae8ab9;
    int64_t sum[LIMBS] = {0};
    UNROLLED
    for (int i = 0; i < MODULI; i++) {
        UNROLLED
        for (int limb = 0; limb < LIMBS; limb++)
            sum[limb] += (int64_t)products[i] * residues_modulus(i).basis[limb];
    }
    /* The answer is within 0.3 of the moduli's product from a multiple of it, so a rough quotient
     * finds that multiple. */
    const uint64_t top = (uint64_t)(sum[3] + (sum[2] >> LIMB_BITS));
    const uint64_t quotient = SOFT_HIGH_PRODUCT(top, reciprocal) - (top >> 63 ? reciprocal : 0);
    const int32_t multiple =
        (int32_t)((quotient + (1 << (RECIPROCAL_BITS - 1))) >> RECIPROCAL_BITS);
    UNROLLED
    for (int limb = 0; limb < LIMBS; limb++)
        sum[limb] += (int64_t)multiple * -product[limb];

    const int64_t mask = (1 << LIMB_BITS) - 1, second = sum[1] + (sum[0] >> LIMB_BITS);
    SoftNumber whole = {
        ((uint64_t)sum[3] << LIMB_BITS) + (uint64_t)(sum[2] + (second >> LIMB_BITS)),
        (uint64_t)((second & mask) << LIMB_BITS | (sum[0] & mask)) << (64 - 2 * LIMB_BITS),
        exponent + 2 * LIMB_BITS};
    const uint64_t sign = whole.high & SOFT_SIGN;
    if (sign)
        whole.high = ~whole.high + (whole.low == 0), whole.low = -whole.low;
    return sign | soft_round(whole, DOUBLE_BITS, DOUBLE_BIAS);
}
