/* The launcher's agents, one on each node: starting them, asking them things, and losing them. */
#pragma once

#include "base/transfer.h"
#include "node/node.h"
#include "spec/cluster.h"

/* Which check a node failed; `doctor` has a column for each. */
typedef enum { FAULT_NONE, FAULT_LOGIN, FAULT_PROGRAM, FAULT_DISK, FAULT_LOST } FaultKind;

typedef struct {
    char *host;  /* as the user named it, less any USER@ */
    char *login; /* for ssh; NULL where the agent is our own child or srun starts it */
    int slots;
    bool local; /* sees our files, so nothing is copied */

    pid_t pid; /* of the agent, ssh or srun */
    Channel *channel, *errors;
    char *stderr_tail; /* from its standard error */
    char *noise;       /* the first line that a login script printed */
    Outbox outbox;
    Inbox inbox;

    json_t *hello; /* see result/events.h */
    json_t *reply; /* to the last request */
    bool asked;
    double timeout, waited; /* seconds; moving files starts the wait afresh */

    char *address; /* on the network chosen for MPI */
    FaultKind fault;
    Error why;
} Connection;

typedef struct Agents {
    const Cluster *cluster;
    Connection *connections;
    Node *nodes; /* after agents_probe(), one for each agent; empty for one with a fault */
    int count;
    char *networks;  /* for Open MPI: the chosen subnets, with commas */
    json_t *granted; /* in an allocation: see launch/allocation.h */
    bool refused;    /* a failure was the user's request, not a node's fault */

    /* Gets every event that is not a reply, and files. May be NULL. */
    void (*listener)(void *context, Connection *agent, const json_t *event, const char *data);
    void *context;
} Agents;

/* Lists the connections, starting nothing. Free the agents whatever happens later. */
Agents agents_create(const Cluster *cluster);
void agents_free(Agents *agents);

/* Starts all agents at once and has each describe its node. It hears every node out, so that after
 * a failure each agent's fault is known. */
bool agents_probe(Agents *agents, bool with_gpus, Error *error);

/* Those of the run's ranks that are on this agent. */
json_t *connection_seats(const Connection *agent, const json_t *run);

/* Takes the request over. It is sent after any files in the agent's outbox. */
void connection_ask(Connection *agent, json_t *request, double timeout);
void connection_lose(Connection *agent, FaultKind kind, const char *format, ...) PRINTF_LIKE(3);

/* Waits up to 0.1 s for news from any agent, and takes it in. */
void agents_pump(Agents *agents);

/* Until all that were asked have replied or are lost, or a signal comes. False for a signal, a lost
 * agent or a reply with an error. */
bool agents_await(Agents *agents, Error *error);

/* False, naming each, if any agent has a fault. */
bool agents_are_healthy(const Agents *agents, Error *error);
