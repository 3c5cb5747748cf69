// Doubles on any device. Without FP64 they are kept as their bits, and each operation takes about
// a hundred instructions: that is for what is done once for each value, not in inner loops.
#pragma once

#include "gpu/opencl/prelude.cl"

#if HAS_FP64

typedef double Wide;
#define WIDE(bits) as_double((ulong)(bits))
#define wide_fma fma
#define wide_from(real) ((double)(real))
#define wide_to_real(wide) ((Real)(wide))

#else

#include "gpu/soft_double.h"

typedef ulong Wide;
#define WIDE(bits) ((ulong)(bits))
#define wide_fma soft_fma
#define wide_from(real) soft_from_float(as_uint(real))
#define wide_to_real(wide) as_float(soft_to_float(wide))

#endif

#define WIDE_ONE WIDE(0x3ff0000000000000)
#define WIDE_MINUS_ONE WIDE(0xbff0000000000000)
#define WIDE_MINUS_ZERO WIDE(0x8000000000000000)

#define wide_add(a, b) wide_fma(b, WIDE_ONE, a)
#define wide_subtract(a, b) wide_fma(b, WIDE_MINUS_ONE, a)
#define wide_multiply(a, b) wide_fma(a, b, WIDE_MINUS_ZERO)
