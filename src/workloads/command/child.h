/* Runs the user's program once, as a rank's child, and reads what it prints. */
#pragma once

#include "base/process.h"

typedef void ChildOutput(void *context, const char *bytes, size_t size, double seconds_in);

/* Fills in `spawn`'s descriptors itself. False unless the program ends with exit code 0. However it
 * ends, nothing is left of its process group. */
bool child_run(Spawn spawn, ChildOutput *output, void *context, double *seconds, Error *error);
