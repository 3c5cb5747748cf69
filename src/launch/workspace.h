/* The folder, on each node, that an external program runs in. */
#pragma once

#include "launch/agents.h"

typedef struct {
    Orders orders;  /* with paths as they are on the node */
    json_t *inputs; /* name -> WorkspaceInput */
} Workspace;

typedef LIST(Workspace) Workspaces;

/* Gets the run's program and files onto its nodes, and adds a workspace for each. On our own
 * machine its folder is `home` itself. */
bool workspaces_stage(Workspaces *workspaces, Agents *agents, const Run *run, const char *home,
                      Error *error);
void workspaces_free(Workspaces *workspaces);

/* Makes each folder afresh, with only the inputs in it. */
bool workspaces_create(Agents *agents, Workspaces workspaces, Error *error);

/* Brings what the program wrote into `home`. Where an earlier node has taken a name, the file goes
 * below a folder named for its node. If agents are lost, as they are when Slurm ends a job, the run
 * gets "files_left": host -> folder. */
void workspaces_gather(Agents *agents, Workspaces workspaces, Run *run, const char *home);

/* Brings those, with new agents on those hosts. What does not arrive stays in "files_left". */
void workspaces_recover(Agents *agents, Run *run, const char *home);
