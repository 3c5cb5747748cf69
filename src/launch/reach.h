/* Tests one subnet as Open MPI will use it: from and to the same addresses, on the same ports, and
 * with full packets. */
#pragma once

#include "launch/agents.h"

/* `chosen` has each node's interface on the subnet. Sets agents->first_port and agents->mtu where
 * it works only with those. After a failure, *is_joined says whether the subnet seems the right one
 * all the same, so that the error's remedy is the one to give. */
bool reach_test(Agents *agents, const Interface *const *chosen, const char *subnet, bool *is_joined,
                Error *error);

/* From which a node's ranks will look for a free port. */
int reach_first_port(const Agents *agents, int node);
