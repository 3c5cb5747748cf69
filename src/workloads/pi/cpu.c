#include "base/memory.h"
#include "workloads/pi/backend.h"

#include <stdlib.h>

typedef struct {
    int threads;
} State;

static void *create(const Task *task, Error *error) {
    (void)error;
    State *state = memory_zeroed(1, sizeof *state);
    state->threads = task->threads;
    return state;
}

static bool sum_terms(void *opaque, PiMethod method, Range terms, PiSum *sum, Error *error) {
    (void)error;
    const State *state = opaque;
    AUTO_FREE PiSum *parts = memory_zeroed((size_t)state->threads, sizeof *parts);
#pragma omp parallel for schedule(static)
    for (int thread = 0; thread < state->threads; thread++) {
        Range part = pi_part(terms, thread, state->threads);
        parts[thread] =
            method == PI_PLAIN ? ISA_PICK(pi_sum_plain)(part) : ISA_PICK(pi_sum_merged)(part);
    }
    *sum = (PiSum){0, 0};
    for (int thread = 0; thread < state->threads; thread++)
        *sum = pi_join(*sum, parts[thread]);
    return true;
}

const PiBackend pi_cpu = {.create = create, .sum = sum_terms, .destroy = free};
