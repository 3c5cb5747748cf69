/* For src/launch only: tells an external program's ranks where the others are. */
#pragma once

#include "launch/workspace.h"

/* Fills in each node's orders, before each launch. */
bool peers_arrange(Workspaces workspaces, Agents *agents, bool needs_port, Error *error);
