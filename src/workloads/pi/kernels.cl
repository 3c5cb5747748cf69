// Both methods through OpenCL; series.h explains them. Each thread keeps a sum of its own, whose
// values have one sign and shrink. Compiled with THREADS and CHAINS.
#include "gpu/opencl/prelude.cl"
#include "workloads/pi/series.h"

#define STEP (CHAINS * PI_GROUP_TERMS)

INLINE PiSum add_smaller(PiSum sum, double value) {
#pragma OPENCL FP_CONTRACT OFF
    const double high = sum.high + value;
    const PiSum result = {high, sum.low + (value - (high - sum.high))};
    return result;
}

INLINE void store_group_sum(PiSum sum, local PiSum *sums, global PiSum *parts) {
    const int id = get_local_id(0);
    sums[id] = sum;
    for (int distance = THREADS / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < distance)
            sums[id] = pi_join(sums[id], sums[id + distance]);
    }
    if (id == 0)
        parts[get_group_id(0)] = sums[0];
}

// Thread t of T takes terms t, t + T, ... As T is even, they share a numerator.
KERNEL(THREADS) sum_plain(long begin, long end, POINTER(PiSum, parts)) {
    local PiSum sums[THREADS];
    const long thread = get_global_id(0), threads = get_global_size(0);
    const double numerator = pi_numerator(begin + thread), stride = 2.0 * threads;
    double denominator = pi_denominator(begin + thread);
    PiSum sum = {0, 0};
    for (long k = begin + thread; k < end; k += threads, denominator += stride)
        sum = add_smaller(sum, numerator / denominator);
    store_group_sum(sum, sums, ADDRESS(parts));
}

// Of a positive number. A float gives 21 bits and one cubic step 60, for half the work of a
// division. The exponent is too wide for a float, so it is turned over by itself.
INLINE double reciprocal(double x) {
    const uint high = as_ulong(x) >> 32, low = as_ulong(x);
    const uint bits =
        as_uint(native_recip(as_float(0x3f800000 | (high << 3 & 0x7fffff) | low >> 29)));
    const uint top = (bits >> 3) + ((2 * 1023 - 127) << 20) - (high & 0x7ff00000);
    const double estimate = as_double(upsample(top, bits << 29));
    const double error = fma(-x, estimate, 1.0);
    return fma(estimate, fma(error, error, error), estimate);
}

// top/bottom for the group with this centre.
INLINE double sum_group(double m) {
    double d = m * m - PI_UNIT * PI_UNIT, top = 1, bottom = d;
#pragma unroll
    for (int hop = 1; hop < PI_GROUP_PAIRS; hop++) {
        d += 8 * PI_UNIT * hop * (hop % 2 ? m + 2 * PI_UNIT : -m);
        top = top * d + bottom;
        bottom *= d;
    }
    return top * reciprocal(bottom);
}

// Thread t of T takes steps t, t + T, ... and then, likewise, the pairs on either side of them.
KERNEL(THREADS)
sum_merged(long begin, long end, long grouped_begin, long grouped_end, POINTER(PiSum, parts)) {
    local PiSum sums[THREADS];
    const long thread = get_global_id(0), threads = get_global_size(0);
    const long first = grouped_begin + thread * STEP;
    const double stride = pi_centre(threads * STEP) - pi_centre(0);
    double centre = pi_centre(first);
    PiSum sum = {0, 0};
    for (long k = first; k < grouped_end; k += threads * STEP, centre += stride) {
        double groups = sum_group(centre);
#pragma unroll
        for (int i = 1; i < CHAINS; i++)
            groups += sum_group(centre + (pi_centre(i * PI_GROUP_TERMS) - pi_centre(0)));
        sum = add_smaller(sum, pi_group_factor(begin) * groups);
    }
    for (long k = begin + 2 * thread; k < grouped_begin; k += 2 * threads)
        sum = pi_add(sum, pi_pair(k, grouped_begin));
    for (long k = grouped_end + 2 * thread; k < end; k += 2 * threads)
        sum = pi_add(sum, pi_pair(k, end));
    store_group_sum(sum, sums, ADDRESS(parts));
}
