/* For src/launch only: what the Slurm allocation that we are in has on each node. */
#pragma once

#include "node/node.h"

/* Host -> its line in scontrol's output. Empty if Slurm does not say. */
json_t *allocation_describe(void);

/* The granted GPUs as for --gres, or NULL; the caller frees it. */
char *allocation_gpus(const json_t *granted, const char *host);

/* Leaves a node only its granted cores. Without task/affinity or cgroups, Slurm holds a
 * job to none of them, and two jobs on one node would both bind to its first cores. */
void allocation_narrow(const json_t *granted, Node *node);
