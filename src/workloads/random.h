/* Generated inputs depend only on the seed and the element's index, so that the answer does not
 * depend on ranks, nodes or device. */
#pragma once

#include "gpu/portable.h"

/* SplitMix64's output function. */
PORTABLE uint64_t random_mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

/* One of a seed's independent sequences, say one for each operand. */
PORTABLE uint64_t random_sequence(uint64_t seed, uint64_t which) {
    return random_mix(random_mix(seed + 1) + which);
}

/* The same sequence without its first `count` elements. */
PORTABLE uint64_t random_skip(uint64_t sequence, uint64_t count) {
    return sequence + count * 0x9e3779b97f4a7c15u;
}

PORTABLE uint64_t random_bits(uint64_t sequence, uint64_t index) {
    return random_mix(random_skip(sequence, index));
}

#if HAS_FP64
/* In [0, 1). */
PORTABLE double random_unit(uint64_t sequence, uint64_t index) {
    return (double)(int64_t)(random_bits(sequence, index) >> 11) / 9007199254740992.0;
}
#endif
