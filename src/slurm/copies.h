/* Copies of a submitted job's folder on nodes that do not share it, reached over ssh. The agents
 * there only move files: computing is for the allocation. */
#pragma once

#include "launch/agents.h"
#include "slurm/submission.h"

/* Starts as {0}, and stays where it is once connected. */
typedef struct {
    Cluster cluster;
    Agents agents;
    const Submission *submission;
    Error failure; /* the first while receiving files; empty if there was none */
} Copies;

/* Logs in to all of `hosts` at once. A node that cannot be reached gets a fault on its connection.
 */
void copies_connect(Copies *copies, const Submission *submission, const json_t *hosts);
void copies_close(Copies *copies);

/* Afterwards each agent's reply has the `attempt` in its copy, the `uid` of the login and, unless
 * `path` is NULL, `shares_folder` for the folder there. */
void copies_query(Copies *copies, const char *path);

/* Gives each of the submission's holders a copy. */
bool copies_send(Copies *copies, Error *error);

typedef enum { BRING_LOG, BRING_RESULT_AND_LOGS, BRING_ALL } Bring;
bool copies_bring(Copies *copies, Connection *agent, Bring what, Error *error);

/* Removes the copies that can be reached, and those nodes from the submission's holders. */
void copies_drop(Copies *copies);
