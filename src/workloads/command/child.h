/* Runs the user's program once, as our child, and reads what it prints. */
#pragma once

#include "base/process.h"

typedef struct {
    /* Also called with no bytes, whenever the program has been silent for a moment. */
    void (*output)(void *context, bool on_stderr, const char *bytes, size_t size,
                   double seconds_in);
    void *context;
    bool (*is_dismissed)(void); /* optional: the program is then ended, as a success */
    bool errors_apart; /* otherwise all comes as standard output, in the order of its writing */

    /* Afterwards. */
    double seconds;
    int exit_code; /* as a shell would give it; 0 unless the program ended by itself */
} ChildRun;

/* Fills in `spawn`'s outputs itself. False unless the program ends with exit code 0. However it
 * ends, nothing is left of its process group. */
bool child_run(Spawn spawn, ChildRun *run, Error *error);
