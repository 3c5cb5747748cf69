#include "workloads/range.h"

Range range_part(Range range, int part, int parts) {
    int64_t each = range_length(range) / parts, spare = range_length(range) % parts;
    int64_t begin = range.begin + each * part + (part < spare ? part : spare);
    return (Range){begin, begin + each + (part < spare)};
}
