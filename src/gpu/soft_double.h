/* IEEE double arithmetic on a number's bits, for GPUs with slow FP64 or none. Finite results are
 * rounded exactly as the hardware's are. An operand that is not finite gives NaN. */
#pragma once

#include "gpu/portable.h"

#ifdef __OPENCL_C_VERSION__
#define SOFT_HIGH_PRODUCT(a, b) mul_hi(a, b)
#define SOFT_LEADING_ZEROS(bits) ((int)clz(bits))
#elif defined __CUDA_ARCH__
#define SOFT_HIGH_PRODUCT(a, b) __umul64hi(a, b)
#define SOFT_LEADING_ZEROS(bits) __clzll(bits)
#else
#define SOFT_HIGH_PRODUCT(a, b) ((uint64_t)((unsigned __int128)(a) * (b) >> 64))
#define SOFT_LEADING_ZEROS(bits) __builtin_clzll(bits)
#endif

#define SOFT_SIGN ((uint64_t)1 << 63)
#define SOFT_NAN ((uint64_t)0x7ff8 << 48)

/* A format's stored mantissa bits, and its exponent's bias. */
enum { DOUBLE_BITS = 52, DOUBLE_BIAS = 1023, FLOAT_BITS = 23, FLOAT_BIAS = 127 };

/* (high + low / 2^64) * 2^exponent, without a sign. */
typedef struct {
    uint64_t high, low;
    int exponent;
} SoftNumber;

PORTABLE bool soft_is_finite(uint64_t bits) {
    return (bits >> DOUBLE_BITS & 0x7ff) != 0x7ff;
}

/* With its leading bit at 62, unless it is 0. */
PORTABLE SoftNumber soft_unpack(uint64_t magnitude, int bits, int bias) {
    const int field = (int)(magnitude >> bits);
    const uint64_t one = (uint64_t)1 << bits;
    const uint64_t mantissa = (magnitude & (one - 1)) | (field ? one : 0);
    const int shift = SOFT_LEADING_ZEROS(mantissa | 1) - 1;
    const SoftNumber number = {mantissa << shift, 0, (field ? field : 1) - bias - bits - shift};
    return number;
}

/* To a larger exponent. Bits that are lost set the last one, which is all that rounding needs. */
PORTABLE SoftNumber soft_align(SoftNumber x, int exponent) {
    int shift = exponent - x.exponent < 127 ? exponent - x.exponent : 127;
    if (shift >= 64) {
        x.low = x.high | (x.low != 0);
        x.high = 0;
        shift -= 64;
    }
    if (shift > 0) {
        x.low = x.high << (64 - shift) | x.low >> shift | (x.low << (64 - shift) != 0);
        x.high >>= shift;
    }
    x.exponent = exponent;
    return x;
}

/* To nearest, ties to even. */
PORTABLE uint64_t soft_round(SoftNumber x, int bits, int bias) {
    if (!x.high && !x.low)
        return 0;
    if (!x.high) {
        x.high = x.low, x.low = 0;
        x.exponent -= 64;
    }
    const int shift = SOFT_LEADING_ZEROS(x.high);
    if (shift > 0) {
        x.high = x.high << shift | x.low >> (64 - shift), x.low <<= shift;
        x.exponent -= shift;
    }
    const int leading = x.exponent + 63 + bias, field = leading > 1 ? leading : 1;
    if (field > 2 * bias)
        return (uint64_t)(2 * bias + 1) << bits;
    x = soft_align(x, field - bias - bits);
    /* The leading bit adds 1 to the field, and so does a carry out of the mantissa. */
    return ((uint64_t)(field - 1) << bits) + x.high + (x.low > SOFT_SIGN - (x.high & 1));
}

/* a b + c, rounded once. */
PORTABLE uint64_t soft_fma(uint64_t a, uint64_t b, uint64_t c) {
    if (!soft_is_finite(a) || !soft_is_finite(b) || !soft_is_finite(c))
        return SOFT_NAN;
    const SoftNumber left = soft_unpack(a & ~SOFT_SIGN, DOUBLE_BITS, DOUBLE_BIAS);
    const SoftNumber right = soft_unpack(b & ~SOFT_SIGN, DOUBLE_BITS, DOUBLE_BIAS);
    SoftNumber addend = soft_unpack(c & ~SOFT_SIGN, DOUBLE_BITS, DOUBLE_BIAS);
    SoftNumber sum = {SOFT_HIGH_PRODUCT(left.high, right.high), left.high * right.high,
                      left.exponent + right.exponent + 64};
    uint64_t sign = (a ^ b) & SOFT_SIGN;
    if (!sum.high)
        return addend.high ? c : c & sign;
    if (!addend.high)
        return sign | soft_round(sum, DOUBLE_BITS, DOUBLE_BIAS);
    const int exponent = sum.exponent > addend.exponent ? sum.exponent : addend.exponent;
    sum = soft_align(sum, exponent);
    addend = soft_align(addend, exponent);
    if (sign == (c & SOFT_SIGN)) {
        sum.low += addend.low;
        sum.high += addend.high + (sum.low < addend.low);
        return sign | soft_round(sum, DOUBLE_BITS, DOUBLE_BIAS);
    }
    sum.high -= addend.high + (sum.low < addend.low);
    sum.low -= addend.low;
    if (sum.high & SOFT_SIGN) {
        sum.high = ~sum.high + (sum.low == 0), sum.low = -sum.low;
        sign ^= SOFT_SIGN;
    }
    return sum.high || sum.low ? sign | soft_round(sum, DOUBLE_BITS, DOUBLE_BIAS) : 0;
}

PORTABLE uint64_t soft_from_float(uint32_t bits) {
    if ((bits >> FLOAT_BITS & 0xff) == 0xff)
        return SOFT_NAN;
    const SoftNumber number = soft_unpack(bits & 0x7fffffff, FLOAT_BITS, FLOAT_BIAS);
    return (uint64_t)(bits >> 31) << 63 | soft_round(number, DOUBLE_BITS, DOUBLE_BIAS);
}

PORTABLE uint32_t soft_to_float(uint64_t bits) {
    if (!soft_is_finite(bits))
        return 0x7fc00000;
    const SoftNumber number = soft_unpack(bits & ~SOFT_SIGN, DOUBLE_BITS, DOUBLE_BIAS);
    return (uint32_t)(bits >> 63 << 31 | soft_round(number, FLOAT_BITS, FLOAT_BIAS));
}
