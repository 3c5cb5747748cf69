/* The settings (MCA parameters) that a run gives Open MPI. The owner's win over ours, except where
 * the run could not start with them. */
#pragma once

#include "launch/agents.h"

/* For mpirun's command line: name -> value, or null for one that only must not be there. */
json_t *mca_parameters(const Agents *agents, int nodes, bool cores_shared);

/* Changes to the environment of one node's daemon and ranks, in a run on the first `nodes`. */
json_t *mca_node_variables(const Agents *agents, int nodes, int node);

/* False for settings on the node that no setting of ours can override, and that stop any rank. */
bool mca_check(const Node *node, Error *why);

/* The owner's settings on one node that are overridden in a run across all nodes, or else those
 * that stay in force, as "btl = self in FILE, ...". NULL if there are none. */
char *mca_list_owners(const Agents *agents, int node, bool overridden);
