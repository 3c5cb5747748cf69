/* For src/launch only: with `restart: true`, the files that an attempt starts with. Each node gets
 * those that the node in its place wrote, since the same ranks run there. */
#pragma once

#include "launch/agents.h"
#include "result/attempts.h"

/* Starts as {0}, which is a start from nothing. */
typedef struct {
    char *folder;    /* of the earlier attempt */
    json_t *by_node; /* see merge_undo() */
} Restart;

/* Finds the latest attempt to go on from, if there is one. False if that cannot be done. */
bool restart_find(Restart *restart, const Agents *agents, RunFiles files, Error *error);

/* Queues the files of the run's node of this index. */
void restart_send(const Restart *restart, Connection *agent, int node);

void restart_free(Restart *restart);
