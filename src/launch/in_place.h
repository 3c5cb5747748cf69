/* For src/launch only: a run in the user's own folder. Nodes that see that folder start the program
 * there. The others get copies of the files that its arguments name, and what it writes on them is
 * moved to the folder afterwards (launch/deliver.h). */
#pragma once

#include "launch/workspace.h"

#include <time.h>

/* After workspaces_stage(). `began` is the time by the clock of the folder's own file system. */
bool in_place_stage(Workspaces workspaces, Agents *agents, const ActiveRun *active,
                    struct timespec *began, Error *error);
