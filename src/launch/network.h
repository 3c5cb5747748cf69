/* Finds the network that really joins the nodes. Every Jetson has the same address on l4tbr0 and
 * docker0, and Open MPI hangs if it is left to try those. */
#pragma once

#include "launch/agents.h"

/* Sets agents->networks, first_port and mtu, and each agent's address, after trying connections
 * between the nodes. With one node, it only checks the cluster's `network`. */
bool network_choose(Agents *agents, Error *error);
