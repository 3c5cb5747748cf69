/* For src/launch only: a run in the user's own folder. Nodes that see that folder start the program
 * there. The others get copies of the files that its arguments name, and what it writes on them is
 * moved to the folder afterwards (launch/deliver.h). */
#pragma once

#include "launch/workspace.h"

#include <time.h>

/* Finds which of the first `count` nodes see the folder. `began` is the time by the clock of its
 * own file system, so call this before anything is copied: a later edit must count as a change. */
bool in_place_look(Agents *agents, int count, const char *folder, struct timespec *began,
                   Error *error);

/* After that and workspaces_stage(). */
bool in_place_stage(Workspaces workspaces, Agents *agents, const ActiveRun *active, Error *error);
