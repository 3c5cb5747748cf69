/* The Open MPI settings that the cluster's owner has made, as they apply on each node. */
#pragma once

#include "launch/agents.h"

/* The cluster file's words for mpirun; NULL if it has none. */
const json_t *owner_options(const Agents *agents);

/* The name that the words from `index` on set, as in `--mca NAME VALUE`; NULL if they set none. */
const char *owner_option_sets(const json_t *options, size_t index);

/* The one that would count on a node under plain mpirun: from mpirun_options, the environment here
 * or on the first node, or that node's own. Its texts are borrowed, and NULL if there is none. */
MpiSetting owner_setting(const Agents *agents, int node, const char *name);

bool owner_sets_anywhere(const Agents *agents, const char *name);

/* Whether the owner's PREFIX_if_include and PREFIX_if_exclude let MPI use this on that node. */
bool owner_admits(const Agents *agents, int node, const char *prefix, const Interface *interface);

/* Whether a list with commas has this item. */
bool comma_list_has(const char *list, const char *item);
