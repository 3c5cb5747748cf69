/* For src/launch only: readies a run's nodes. */
#pragma once

#include "launch/launch.h"

/* Copies inputs, gives each of the first `nodes` agents its ranks' orders, and has it arrange for
 * sharing GPUs. Fills `outputs` with the files to bring home: name there -> our path. */
bool prepare_nodes(Agents *agents, int nodes, const Launch *launch, json_t *outputs, Error *error);

/* The same with nothing to copy, given each node's orders. */
bool prepare_with_orders(Agents *agents, json_t *run, const json_t *orders, Error *error);
