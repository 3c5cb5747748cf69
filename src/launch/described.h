/* Nodes for a plan that contacts none of them. */
#pragma once

#include "launch/agents.h"

/* In place of agents_probe(). Each node is the `topology`, if there is one, or else the item of
 * `from_slurm` with its number. */
bool described_fill_nodes(Agents *agents, const char *topology, Nodes from_slurm, Error *error);
