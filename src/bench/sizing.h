/* One part on one set of nodes: short trials show its speed, and its size follows from that. */
#pragma once

#include "bench/parts.h"
#include "launch/agents.h"

typedef struct {
    const BenchPart *part;
    Device device;
    int nodes;
    int64_t size; /* 0 for a part without one */
    int repeat;
    bool size_is_given;

    /* From the last trial, which had `size`; NAN if none has passed. */
    double seconds;
    double fixed_seconds, growing_seconds; /* untimed: at any size, and what grows with it */
} BenchCase;

/* As one of a job's `cases`. */
json_t *sizing_case_keys(const BenchCase *each);

/* Plans it at its size or, with `size_word`, at what that comes to. False if it cannot be placed.
 */
bool sizing_place(BenchCase *each, const char *size_word, const Agents *agents, Error *why_not);

/* Runs it, ever larger, until it takes `enough` seconds. False only where a node lacks a library:
 * any other fault is left to show in the real run. */
bool sizing_try(BenchCase *each, Agents *agents, double enough, Error *why_not);

/* Sets the size and the repeats, for about so many seconds of timed work, in at most half of the
 * memory. */
void sizing_choose(BenchCase *each, const Agents *agents, double seconds);
