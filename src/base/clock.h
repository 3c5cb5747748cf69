/* Elapsed time, and waiting. */
#pragma once

/* Seconds on a clock that never jumps. */
double clock_now(void);

void clock_sleep(double seconds);
