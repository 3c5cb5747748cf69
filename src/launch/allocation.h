/* For src/launch only: what the Slurm allocation that we are in has on each node. */
#pragma once

#include "node/node.h"

/* Host -> its line in scontrol's output. Empty if Slurm does not say. */
json_t *allocation_describe(void);

/* True if the step that we run in keeps this node's GPUs to itself, so that only a child of ours
 * is sure to have them. */
bool allocation_needs_child(const json_t *granted, const char *host);

/* The last words for the srun that starts a host's agent, before the agent's own. */
json_t *allocation_srun_words(const json_t *granted, const char *host);

/* Leaves a node only its granted cores. Without task/affinity or cgroups, Slurm holds a
 * job to none of them, and two jobs on one node would both bind to its first cores. */
void allocation_narrow(const json_t *granted, Node *node);
