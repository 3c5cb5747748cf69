/* Agents of its own for one run of a concurrent sweep. Each is a child of its node's agent, and is
 * reached through that one's channel, so there is no further login or Slurm step. */
#pragma once

#include "launch/agents.h"

/* On these nodes of `parents`, in this order. They work only while the parents are being pumped. */
Agents subagents_start(Agents *parents, const int *nodes, int count);

/* They go by themselves, once their channels are closed. */
void subagents_free(Agents *agents);
