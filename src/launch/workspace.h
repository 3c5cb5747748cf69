/* The folder, on each node, in which an attempt at a run writes its files. */
#pragma once

#include "launch/active_run.h"
#include "launch/restart.h"

typedef struct {
    Orders orders;     /* with paths as they are on the node */
    json_t *inputs;    /* name -> WorkspaceInput */
    json_t *originals; /* name -> our path */
} Workspace;

typedef LIST(Workspace) Workspaces;

/* Adds one for each of the first `count` nodes, and saves the run with their names in `files_left`,
 * so that nothing on a node is ever unnamed. On our own machine the folder is runs/NNN itself. */
bool workspaces_name(Workspaces *workspaces, const Agents *agents, int count,
                     const ActiveRun *active, Error *error);
void workspaces_free(Workspaces *workspaces);

/* Our file `ours` goes into it, from the node's path `there`, which is NULL for a folder. */
void workspace_add_input(Workspace *workspace, const char *name, const char *ours,
                         const json_t *there);

/* Changes a word of the command, on this node alone. */
void workspace_set_word(Workspace *workspace, const Key *key, size_t index, const char *word);

/* Gets the run's program and files onto its nodes. */
bool workspaces_stage(Workspaces workspaces, Agents *agents, const Run *run, Error *error);

/* Makes each folder, with the inputs in it and the files of `restart`, which may be NULL. With
 * `replace`, it takes the place of the one that the attempt's previous launch had. */
bool workspaces_create(Agents *agents, Workspaces workspaces, const Restart *restart, bool replace,
                       Error *error);
