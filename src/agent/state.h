/* For src/agent only. */
#pragma once

#include "agent/sampler.h"
#include "agent/scratch.h"
#include "base/transfer.h"
#include "node/mps.h"

#include <netinet/in.h>

/* A rank, or a remote shell, that has connected. */
typedef struct {
    Channel *channel;
    pid_t pid;
    int rank; /* -1 until it says */
    double fraction;
    bool timed;
    bool ended_from_outside; /* so mpirun may know more than the rank could say */
    bool accounted_for;      /* it is done, or its fault has been reported */
} Client;

/* The processes of one run. */
typedef struct {
    json_t *request; /* the launcher's "prepare"; NULL between runs */
    json_t *environment;
    Scratch shared_memory; /* for Open MPI, which otherwise uses run_scratch */
    Mps mps;
    Sampler *sampler;
    pid_t starter; /* mpirun or, on the other nodes, its daemon */
    Channel *output;
    int output_writer;
    Client *clients;
    int client_count;
    double progress_sent_at;
    bool disposable; /* nothing is lost if they are killed at once */
} Supervision;

typedef struct {
    Channel *launcher;
    Outbox outbox;
    Inbox inbox;
    Error inbox_error; /* held for the next "sync" */
    const char *cache;
    Scratch scratch;
    char *run_scratch; /* for MPS and Open MPI; removed after each run */
    char *folder;      /* with a cache: for the files that a run writes */
    int listener;
    int port_listener;
    json_t *workspace; /* the launcher's last "workspace" */
    Supervision run;
} Agent;

/* A handler fills in `reply`, or fails. */
typedef bool Handler(Agent *agent, const json_t *request, json_t *reply, Error *error);

Handler supervise_prepare, supervise_mpirun, supervise_daemon, supervise_stop;
Handler reach_listen, reach_connect, link_send, link_receive, checkup;
Handler jobs_look, jobs_keep, jobs_send, jobs_drop;
Handler cache_offer, cache_sync;
Handler workspace_create, workspace_gather, workspace_discard;

/* From {"address", "port"}. */
struct sockaddr_in reach_endpoint(const json_t *object);

/* How many descriptors supervise_watch() fills in. */
size_t supervise_watch_count(const Agent *agent);
void supervise_watch(const Agent *agent, struct pollfd *watch);

/* Takes in what ranks and mpirun have said, and reports those that died or are stuck. */
void supervise_pump(Agent *agent);

/* Leaves no process of the run. */
void supervise_end(Agent *agent);

/* Accepts new clients, and hears all. */
void clients_pump(Agent *agent);
void clients_report_progress(Agent *agent);

/* Signals those that are still at work. Their end is then no fault. */
void clients_terminate(Agent *agent);
void clients_free(Agent *agent);

/* For a run's folder in the cache. It is awaited while it has an external program's files that are
 * not home. */
bool workspace_is_awaited(const char *folder);
void workspace_remove(const char *folder);

/* So that the cache's week counts from the run's end, however long it ran and however it ended. */
void workspace_keep_fresh(const char *folder);

void cache_store(Agent *agent, const json_t *message, const char *data);

/* Removes copies that no job has used for a week. */
void cache_expire(const char *cache);
