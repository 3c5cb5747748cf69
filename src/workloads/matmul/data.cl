// Making the operands, and the results' checksum. Compiled with SINGLE and THREADS.
#include "gpu/opencl/wide.cl"
#include "workloads/matmul/checksum.h"

KERNEL(THREADS) generate(ulong sequence, long first, long end, POINTER(Real, to)) {
    const long i = get_global_id(0);
    // As random_unit(), but with no double on the way: 53 bits round to the same float.
    if (first + i < end)
        ADDRESS(to)[i] = (Real)(long)(random_bits(sequence, first + i) >> 11) * 0x1p-53f;
}

// A work group takes segments in turn with the others, and a thread the same few places in each.
KERNEL(THREADS)
checksum(POINTER(const Real, c), long first, long end, Wide scale, POINTER(Wide, sums)) {
    enum { EACH = MATMUL_CHECKSUM_SEGMENT / THREADS };
    local Wide partial[THREADS];
    const int id = get_local_id(0);
    int negative = 0;
    for (int i = 0; i < EACH; i++)
        negative |= matmul_checksum_is_negative(i * THREADS + id) << i;
    Wide sum = WIDE(0);
    for (long segment = get_group_id(0) * (long)MATMUL_CHECKSUM_SEGMENT; first + segment < end;
         segment += get_num_groups(0) * MATMUL_CHECKSUM_SEGMENT) {
        const int signs = matmul_checksum_is_negated(first + segment) ? ~negative : negative;
        for (int i = 0; i < EACH; i++) {
            const long at = segment + i * THREADS + id;
            const Real value = first + at < end ? ADDRESS(c)[at] : 0;
            sum = wide_fma(scale, wide_from(signs >> i & 1 ? -value : value), sum);
        }
    }
    partial[id] = sum;
    for (int distance = THREADS / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < distance)
            partial[id] = wide_add(partial[id], partial[id + distance]);
    }
    if (id == 0)
        ADDRESS(sums)[get_group_id(0)] = partial[0];
}
