#include "workloads/pi/series.h"

/* A factor common to S and T. It keeps every product of a coefficient and an x, which goes down to
 * 2^-88, clear of the subnormal floats that x86 is slow on. */
#define COMMON_FACTOR 0x1p60L

/* With a = j² - PI_SHIFT, a pair's 1/(c² - j²) is x + a x² + a² x³/(1 - a x). Over a block, the
 * pairs' weights add up to 1, and their terms in x² to 0. This adds the last parts one by one. */
PiFraction pi_fraction(void) {
    long double s[PI_DEGREE + 1] = {0}, t[PI_DEGREE + 1] = {COMMON_FACTOR};
    for (int i = 0; i < PI_DEGREE; i++) {
        long double j = (2.0L * i + 1) / PI_BLOCK_TERMS, a = j * j - PI_SHIFT;
        long double weight = i % 2 ? 2 * j : -2 * j;
        for (int power = PI_DEGREE; power >= 0; power--) {
            s[power] += weight * a * a * t[power] - (power ? a * s[power - 1] : 0);
            t[power] -= power ? a * t[power - 1] : 0;
        }
    }
    /* S's coefficient of x^63 is a multiple of the terms in x², so it is 0 too. */
    PiFraction fraction;
    for (int power = 0; power < PI_DEGREE - 1; power++)
        fraction.s[power] = (float)s[power];
    for (int power = 0; power <= PI_DEGREE; power++)
        fraction.t[power] = (float)t[power];
    return fraction;
}

PiPiece pi_piece(int64_t begin, int64_t end) {
    int64_t first = (begin + PI_BLOCK_TERMS - 1) / PI_BLOCK_TERMS, last = end / PI_BLOCK_TERMS;
    first = first > PI_FIRST_BLOCK ? first : PI_FIRST_BLOCK;
    if (first >= last)
        return (PiPiece){.loose_begin = {begin}, .loose_end = {end}};
    return (PiPiece){.first_block = first,
                     .blocks = last - first,
                     .loose_begin = {begin, last * PI_BLOCK_TERMS},
                     .loose_end = {first * PI_BLOCK_TERMS, end}};
}
