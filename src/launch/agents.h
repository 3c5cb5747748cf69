/* The launcher's agents, one on each node: starting them, asking them things, and losing them. */
#pragma once

#include "launch/connection.h"
#include "protocol/events.h"
#include "spec/cluster.h"

#include <pthread.h>

/* Gets files, and every event that is not about the connection itself. Either may be NULL. */
typedef struct {
    void (*on_event)(void *context, Connection *agent, const Event *event);
    void (*on_chunk)(void *context, Connection *agent, const Chunk *chunk);
    void *context;
} Listener;

typedef struct {
    const Cluster *cluster;
    Connection *connections;
    Node *nodes; /* after agents_probe(), one for each agent; all zero for one with a fault */
    int count;
    char *networks;    /* for Open MPI: the chosen subnets, with commas */
    int first_port;    /* of a range that the firewalls admit; 0 if Open MPI's own choice will do */
    int mtu;           /* that the links carry; 0 if they carry all that the nodes send */
    json_t *granted;   /* in an allocation: see launch/allocation.h */
    bool refused;      /* a failure was the user's request, not a node's fault */
    bool awaits_input; /* so standard input also ends the next agents_pump() */
    Listener listener;
    pthread_mutex_t *turn; /* optional: our thread holds it, except in agents_pump() */
} Agents;

#define FOR_EACH_AGENT(agent, agents)                                                              \
    for (Connection * (agent) = (agents)->connections;                                             \
         (agent) < (agents)->connections + (agents)->count; (agent)++)

/* Lists the agents, starting nothing. Free them whatever happens later. */
Agents agents_create(const Cluster *cluster);
void agents_free(Agents *agents);

/* Finds which names mean this machine, with look-ups of limited time, and keeps the first of them.
 * agents_probe() begins with this. */
void agents_locate(Agents *agents);

/* Starts all agents at once and has each describe its node. It waits for every node, so that after
 * a failure each one's fault is known. */
bool agents_probe(Agents *agents, GpuSearch search, Error *error);

/* Waits up to 0.1 s for messages from any agent, and handles them. */
void agents_pump(Agents *agents);

/* Until `only` or, with NULL, all that were asked have replied or are lost. It gives up
 * `after_signal` seconds after a signal: 0, or one of the times in base/signals.h. */
void agents_wait(Agents *agents, const Connection *only, double after_signal);

/* Waits for all. False for a signal, a lost agent or, with the first of them, replies with errors.
 */
bool agents_await(Agents *agents, Error *error);

/* False, naming each, if any agent has a fault. */
bool agents_are_healthy(const Agents *agents, Error *error);

/* After agents_probe(): whether another node has this address of that node's, as with docker0. */
bool agents_address_is_duplicate(const Agents *agents, int index, const char *address);

/* After agents_probe(): whether that node has no IPv4 address for others to reach it at. */
bool agents_is_ipv6_only(const Agents *agents, int index);

/* Raises our own limit, for the sockets of many nodes or runs. */
void agents_allow_many_files(void);
