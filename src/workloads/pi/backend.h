/* How pi is summed on one kind of device. */
#pragma once

#include "base/isa.h"
#include "workloads/pi/series.h"
#include "workloads/task.h"

typedef struct {
    void *(*create)(const Task *task, Error *error);
    /* Sums a range of terms, using all of the rank's threads or streams. */
    bool (*sum)(void *state, PiMethod method, Range terms, PiSum *sum, Error *error);
    void (*destroy)(void *state);
} PiBackend;

extern const PiBackend pi_cpu, pi_gpu;

/* On one core. */
ISA_DECLARE(PiSum, pi_sum_merged, (Range terms));
ISA_DECLARE(PiSum, pi_sum_plain, (Range terms));
