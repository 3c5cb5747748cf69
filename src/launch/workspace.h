/* The folder, on each node, that an external program runs in. */
#pragma once

#include "launch/agents.h"

/* Gets the run's program and files onto its nodes. Returns, for each node, {"folder", "inputs",
 * "settings"}, with paths as they are there. On our own machine the folder is `home` itself. */
json_t *workspaces_stage(Agents *agents, const json_t *settings, const char *home, Error *error);

/* Makes each folder afresh, with only the inputs in it. */
bool workspaces_create(Agents *agents, const json_t *workspaces, Error *error);

/* Brings what the program wrote into `home`. Where an earlier node has taken a name, the file goes
 * below a folder named for its node. If agents are lost, as they are when Slurm ends a job, the run
 * gets "files_left": host -> folder. */
void workspaces_gather(Agents *agents, const json_t *workspaces, json_t *run, const char *home);

/* Brings those, with new agents on those hosts. What does not arrive stays in "files_left". */
void workspaces_recover(Agents *agents, json_t *run, const char *home);
