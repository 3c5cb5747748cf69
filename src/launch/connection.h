/* The launcher's connection to one agent. */
#pragma once

#include "base/streams.h"
#include "base/transfer.h"
#include "launch/route.h"
#include "protocol/requests.h"

#include <sys/types.h>

/* Which check a node failed; `doctor` has a column for each. */
typedef enum { FAULT_NONE, FAULT_LOGIN, FAULT_PROGRAM, FAULT_DISK, FAULT_LOST } FaultKind;

typedef struct Connection {
    char *host;  /* as the user named it, less any USER@ */
    char *login; /* for ssh; NULL where the agent is our own child or srun starts it */
    int slots;
    int listed;                    /* its place in the cluster's list; see launch/claim.h */
    bool local;                    /* sees our files, so nothing is copied */
    bool sees_workdir;             /* of a run in place; see launch/in_place.h */
    bool is_head, as_another_user; /* with both, it is this machine but needs ssh */
    Route route;

    pid_t pid; /* of the agent, ssh or srun */
    Channel *channel, *errors;
    char *stderr_tail;
    bool booted;     /* the script that starts the agent is running, so the login worked */
    bool ssh_failed; /* before that; the cause has yet to be found */
    char *noise;     /* the first line that a login script printed */
    Outbox outbox;
    Inbox inbox;
    json_t *staged; /* original -> the Offer that the node has; see launch/stage.h */
    Offers in_use;  /* by the run under way */

    const char *program; /* its path on the node; NULL until the agent has said hello */
    const char *cache;   /* see protocol/folders.h; NULL if the agent is local */
    const char *folder;  /* likewise: for the files that a run publishes */
    Reply reply;         /* to the last request; all unset until it has come */
    bool asked, replied;
    int stale_replies;      /* still to come, to requests that a signal made us give up */
    double timeout, waited; /* seconds; moving files starts the wait afresh */

    /* See launch/subagents.h. */
    struct Connection *parent; /* of a subagent; otherwise NULL */
    Streams subagents;
    int subagents_started;
    bool is_being_staged; /* by one of them */

    char *address; /* on the network chosen for MPI */
    FaultKind fault;
    Error why;
} Connection;

/* Frees what its exchange of messages has left in it, but not what a subagent only borrows. */
void connection_release(Connection *agent);

/* How many of the run's ranks are on this agent's node. */
int connection_ranks(const Connection *agent, const Run *run);

/* The request is sent after any files in the agent's outbox. */
void connection_ask(Connection *agent, const AgentRequest *request, double timeout);

/* For a verb that gets no reply. It goes ahead of the outbox. */
void connection_tell(const Connection *agent, const AgentRequest *request);

void connection_lose(Connection *agent, FaultKind kind, const char *format, ...) PRINTF_LIKE(3);

/* The end of its standard error, for a message. */
const char *connection_stderr(const Connection *agent);

/* False, with the host, if the agent has a fault, has not replied or has replied with an error.
 * Such an error is given once, so that a later wait for other agents does not fail on it. */
bool connection_succeeded(Connection *agent, Error *error);
