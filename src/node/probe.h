/* Finds out what this machine has. */
#pragma once

#include "node/gpus.h"

/* This machine. Without a search for them, `gpus` stays unset. After a
 * failure nothing is left to free. */
bool probe_this_machine(Node *node, GpuSearch search, Error *error);

/* Sets versions.mpirun, by running it. */
void probe_mpirun_version(Node *node);

/* What the owner has set for our Open MPI. */
MpiSettings probe_mpi_settings(void);

/* Gives a node `count` GPUs with no PCI address, as on a Jetson. */
void probe_assume_gpus(Node *node, int count);
