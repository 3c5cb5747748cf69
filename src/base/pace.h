/* Cuts long work into pieces of bounded time, by measured speed. A Nano kills a kernel after about
 * 5 s, and progress can be reported only between pieces. */
#pragma once

#include <stdint.h>

#define PACE_SECONDS 0.05

/* Start `piece` at an amount that the slowest board does in well under 0.1 s. */
typedef struct {
    int64_t piece;
    double shortest; /* seconds of any piece so far; 0 before the first */
} Pace;

/* The size of the next piece: at least 1, unless nothing is left. */
int64_t pace_next(const Pace *pace, int64_t left);

/* Learns from a piece of `amount` that took `seconds`. */
void pace_learn(Pace *pace, int64_t amount, double seconds);
