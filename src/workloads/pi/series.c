#include "workloads/pi/series.h"

PiSum pi_add_terms(PiSum sum, int64_t begin, int64_t end) {
    for (int64_t k = begin; k < end; k++)
        sum = pi_add(sum, pi_numerator(k) / pi_denominator(k));
    return sum;
}

PiSum pi_add_pairs(PiSum sum, int64_t begin, int64_t end) {
    for (int64_t k = begin; k < end; k += 2)
        sum = pi_add(sum, pi_pair(k, end));
    return sum;
}

Range pi_grouped(Range terms, int64_t step) {
    int64_t begin = PI_FIRST_GROUPED + terms.begin % 2;
    begin = begin > terms.begin ? begin : terms.begin;
    begin = begin < terms.end ? begin : terms.end;
    return (Range){begin, terms.end - (terms.end - begin) % step};
}

Range pi_part(Range terms, int part, int parts) {
    Range pairs = range_part((Range){0, range_length(terms) / 2}, part, parts);
    return (Range){terms.begin + 2 * pairs.begin,
                   part + 1 < parts ? terms.begin + 2 * pairs.end : terms.end};
}
