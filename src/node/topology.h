/* Cores, NUMA nodes and the cores near each GPU, from hwloc 1.11 or 2. */
#pragma once

#include "node/node.h"

/* Adds to an environment for Open MPI. hwloc's plug-ins start OpenCL and call on X displays, and
 * its x86 and I/O discovery are slow too; Open MPI would pay for all that in mpirun and in every
 * rank. */
void topology_skip_extras(json_t *environment);

/* Sets `cpu`, `cpus`, `cores` and `topology` from the CPUs that this process may use, and
 * `near_cpus` on the node's GPUs that have a PCI address. */
bool topology_of_this_machine(Node *node, Error *error);

/* The same, and `gpus`, for a machine given as an hwloc XML file or synthetic string. */
bool topology_from_description(const char *description, Node *node, Error *error);

/* Holds this process's threads, present and future, to a CPU list. */
bool topology_bind(const char *cpus, Error *error);

/* The CPUs that this thread may run on, as a CPU list. The caller frees it. */
char *topology_binding(void);

/* This machine's last-level caches together; 0 where the system does not tell. */
double topology_cache_bytes(void);

const char *topology_hwloc_version(void);
