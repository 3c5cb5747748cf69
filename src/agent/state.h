/* For src/agent only: the agent's state, and what its files call in each other. */
#pragma once

#include "agent/sampler.h"
#include "agent/scratch.h"
#include "base/streams.h"
#include "base/transfer.h"
#include "protocol/events.h"
#include "protocol/requests.h"

/* A rank, or a remote shell, that has connected. */
typedef struct {
    Channel *channel;
    pid_t pid;
    int rank; /* NONE until its hello, and for a remote shell */
    double fraction;
    bool timed;
    int exit_code;           /* of an external program that has failed, or 0 */
    bool ended_from_outside; /* so mpirun may know more than the rank could say */
    bool end_reported;       /* it is done, or its fault has been reported */
    bool terminated;         /* we have told it to end */
    bool output_dropped;     /* since then */
    bool awaits_arrival;     /* of a file that it published */
} Client;

/* The processes of one run. */
typedef struct {
    bool active; /* false between runs, when all the rest is zero */
    Orders orders;
    json_t *environment;
    Scratch shared_memory; /* for Open MPI, which otherwise uses run_scratch */
    GpuServer gpu_server;
    Sampler *sampler;
    pid_t starter; /* mpirun or, on the other nodes, its daemon */
    Channel *output;
    int output_writer;
    Channel *input; /* only written to; NULL once it has ended */
    bool input_is_pending;
    LIST(Client) clients;
    Outbox published; /* at most one file, which is given up when the run ends */
    double progress_sent_at;
    bool is_exec;    /* no run, but one command, which may leave processes behind on purpose */
    bool disposable; /* nobody needs to hear from mpirun, so it may be killed once the ranks end */
} Supervision;

/* From DO_WORKSPACE until DO_STOP. */
typedef struct {
    char *folder;
    char *unready;  /* its name until DO_READY, and where files that arrive go */
    json_t *inputs; /* for its manifest */
    int lock;
} Workspace;

typedef struct {
    Channel *launcher;
    Outbox outbox;
    Inbox inbox;
    Error inbox_error; /* held for the next DO_SYNC */
    const char *cache;
    Scratch scratch;
    char *run_scratch; /* for MPS and Open MPI; removed after each run */
    Scratch on_disk;   /* in the cache, if there is one */
    char *folder;      /* within that, for the files that a run publishes */
    int listener;
    LIST(int) port_listeners;
    ClaimFile claim;
    Workspace workspace;
    Supervision run;
    Streams subagents;
    bool had_subagents;
} Agent;

/* A handler fills in `reply`, or fails. */
typedef bool Handler(Agent *agent, const AgentRequest *request, Reply *reply, Error *error);

Handler supervise_prepare, supervise_mpirun, supervise_daemon, supervise_exec, supervise_stop;
Handler clients_confirm_arrival, clients_dismiss, input_take, subagents_spawn;
Handler tcp_listen, tcp_connect, tcp_send, tcp_receive, checkup;
Handler jobs_query, jobs_keep, jobs_send, jobs_drop;
Handler cache_offer, cache_sync, cache_check;
Handler workspace_look, workspace_create, workspace_ready, workspace_gather, workspace_discard;

enum { TCP_IP_HEADER_BYTES = 40 };

/* Takes one message from channel_next(): a request, a part of a file, or a subagent's data. */
void requests_handle(Agent *agent, const json_t *message, const char *data);

/* Tells the launcher of a fault that is no rank's. */
void agent_report_fault(Agent *agent, const Error *error);

void subagents_end(Agent *agent);

/* Frees the ports that DO_LISTEN took. */
void tcp_stop_listening(Agent *agent);

/* These two add to a run's environment what it needs on this node. `own` is its end of the run's
 * network. A limit that may prove too low becomes the reply's `cause`. */
bool preload_arrange(const Endpoint *own, json_t *environment, Error *error);
bool limits_arrange(const Orders *orders, json_t *environment, Reply *reply, Error *error);

/* Whether /dev/shm lacks room for so many ranks' shared memory. */
bool limits_shm_is_short(int ranks);

/* How many descriptors supervise_watch() fills in. */
size_t supervise_watch_count(const Agent *agent);
void supervise_watch(const Agent *agent, struct pollfd *watch);

/* Reads the ranks' events and mpirun's output, and reports processes that died or are stuck. */
void supervise_pump(Agent *agent);

/* False while the queue to the launcher is full. */
bool supervise_has_room(const Agent *agent);

/* Ends every process of the run, and removes its scratch folders. */
void supervise_end(Agent *agent);

/* Makes the pipe for rank 0's input, where the orders ask for one. */
bool input_open(Agent *agent, Error *error);
struct pollfd input_watch(const Agent *agent);
void input_pump(Agent *agent);

/* Accepts new clients, and handles the events of all. */
void clients_pump(Agent *agent);
void clients_report_progress(Agent *agent);

/* Signals the ranks that are still running. Their exit is then not reported as a fault. */
void clients_terminate(Agent *agent);
bool clients_are_terminating(const Agent *agent);
void clients_free(Agent *agent);

void workspace_free(Workspace *workspace);

/* Every agent holds the cache until it exits, and only the last one expires copies, so that none
 * goes while a job uses it. */
int cache_hold(const char *cache);
bool cache_is_ours_alone(int hold);

/* Removes copies that no job has used for a week. Files that runs wrote are never removed. */
void cache_expire(const char *cache);

/* Whichever of this node's caches has `name`, or else `cache`. The caller frees it. */
char *cache_holding(const char *cache, const char *name);
