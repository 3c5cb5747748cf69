/* Finds out what this machine has. */
#pragma once

#include "node/node.h"

/* This machine. Starting CUDA takes a while, so without `with_gpus`, `gpus` stays unset. After a
 * failure nothing is left to free. */
bool probe_this_machine(Node *node, bool with_gpus, Error *error);

/* Sets versions.mpirun, by running it. */
void probe_mpirun_version(Node *node);

/* What the owner has set for our Open MPI. */
MpiSettings probe_mpi_settings(void);

/* Gives a node `count` GPUs with no PCI address, as on a Jetson. */
void probe_assume_gpus(Node *node, int count);
