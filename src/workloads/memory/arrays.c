#include "workloads/memory/arrays.h"

#include "base/memory.h"
#include "workloads/random.h"

#include <stdlib.h>

bool stream_allocate(StreamArrays *arrays, int64_t length, Error *error) {
    *arrays = (StreamArrays){0};
    return (arrays->a = memory_for_data((size_t)length, sizeof *arrays->a, error)) &&
           (arrays->b = memory_for_data((size_t)length, sizeof *arrays->b, error)) &&
           (arrays->c = memory_for_data((size_t)length, sizeof *arrays->c, error));
}

void stream_free(StreamArrays *arrays) {
    free(arrays->a);
    free(arrays->b);
    free(arrays->c);
}

typedef struct {
    uint32_t a, b;
} Start;

/* Random, so that no hardware can compress it. With an odd b, every pass changes every a. */
static Start start_of(int64_t element) {
    const uint64_t bits = random_bits(0, (uint64_t)element);
    return (Start){(uint32_t)bits, (uint32_t)(bits >> 32) | 1};
}

void stream_fill(StreamArrays arrays, Range elements) {
    for (int64_t i = 0; i < range_length(elements); i++) {
        const Start start = start_of(elements.begin + i);
        arrays.a[i] = start.a;
        arrays.b[i] = start.b;
        arrays.c[i] = ~start.a;
    }
}

/* After n passes, a is 3^n times its start, plus (1 + 3 + ... + 3^(n-1)) b. And c is a pass behind.
 */
int64_t stream_count_wrong(StreamArrays arrays, Range elements, int64_t passes) {
    uint32_t power = 1, sum = 0;
    for (int64_t pass = 1; pass < passes; pass++) {
        sum += power;
        power *= STREAM_SCALAR;
    }
    int64_t wrong = 0;
    for (int64_t i = 0; i < range_length(elements); i++) {
        const Start start = start_of(elements.begin + i);
        wrong += arrays.c[i] != power * start.a + sum * start.b ||
                 arrays.a[i] != power * STREAM_SCALAR * start.a + (sum + power) * start.b;
    }
    return wrong;
}
