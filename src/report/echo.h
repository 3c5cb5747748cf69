/* Shows a program's output as it comes, byte for byte. */
#pragma once

#include "result/run.h"

/* Start it with the first two. */
typedef struct {
    bool tags;                  /* each line starts with "HOST RANK: " */
    bool uses_stdout;           /* otherwise all goes to standard error */
    const Seat *in_mid_line[2]; /* for each stream, whose line has not ended; or NULL */
    double deadline;            /* by clock_now(); after it, a stream that is full is given up */
    bool is_given_up[2];
} Echo;

/* A line that has not ended is ended before another rank's follows it. When the reader has gone,
 * that counts as SIGPIPE. It fails if a stream is given up. */
bool echo_write(Echo *echo, const Seat *seat, bool on_stderr, const char *bytes, size_t size,
                Error *error);

/* So that our own words start on a new line. A pipe or file of standard output stays as it is. */
void echo_end_line(Echo *echo);
