/* The cheap checks that every launch depends on: Open MPI, and the network. */
#pragma once

#include "launch/agents.h"

bool launch_check(Agents *agents, Error *error);

/* The part of that which is about one agent. Returns the name of the check that fails, or NULL. */
const char *launch_failed_check(const Agents *agents, int index, Error *why);
