/* What the launcher asks of an agent, and what the agent replies. */
#pragma once

#include "node/node.h"
#include "result/run.h"

/* In an agent's cache, for submitted jobs. With its dot, it never expires. */
#define JOB_COPIES ".jobs"

/* What the ranks on one node are told about a run. */
typedef struct {
    Settings settings;               /* with paths as they are on the node */
    Reals shares;                    /* of all ranks */
    bool measure;                    /* the shares first */
    Seats seats;                     /* of at least this node's ranks; a rank gets only its own */
    const char *folder, *checkpoint; /* see Task */
    /* Added by the agent: a folder for Open MPI, and the user's own search paths. */
    const char *shared_memory, *path, *library_path;
} Orders;

extern const Schema orders_schema;

/* With the seats on `host`, or with NULL all. */
Orders orders_create(const Run *run, const char *host);
void orders_free(Orders *orders);

/* NULL if the rank is not on this node. */
const Seat *orders_seat(const Orders *orders, int rank);

typedef struct {
    const char *host, *address;
    int port;
} Endpoint;

/* A file or folder that is put in an external program's folder. It is stored on the node, under its
 * name in `inputs`, until the run's files are home. */
typedef struct {
    const char *path; /* of its copy on the node; NULL for a folder */
    bool executable;
    int64_t modified_at;
} WorkspaceInput;

extern const Schema protocol_input_schema;

#define VERB_WORDS                                                                                 \
    "probe listen connect send receive checkup offer sync job_look job_keep job_send job_drop "    \
    "prepare mpirun daemon stop workspace gather discard"

/* Each names the request's members, and after the arrow the reply's. All but DO_MPIRUN and
 * DO_DAEMON get one reply, with `error` on a failure. */
typedef enum {
    DO_PROBE = 1, /* gpus, mpirun -> node */
    DO_LISTEN,    /* endpoint's address -> port, for others to try */
    DO_CONNECT,   /* targets -> the first that is unreachable, cause */
    DO_SEND,      /* endpoint -> latency; it then streams over the link */
    DO_RECEIVE,   /* -> bytes_per_second, of that stream */
    DO_CHECKUP,   /* -> disk_free, mpirun_on_path, loopback_name: for `doctor` */
    DO_OFFER,     /* name, original, size -> whether it does `have` the file, and its path */
    DO_SYNC,      /* replies once the files sent before it are stored */
    /* For the copy of the submitted job with this `token`: see slurm/copies.h. */
    DO_JOB_LOOK, /* mark, attempt -> shares_folder, uid, attempt */
    DO_JOB_KEEP, /* program, folders, executables */
    DO_JOB_SEND, /* only or except; unless_size if by_size */
    DO_JOB_DROP,
    DO_PREPARE,   /* orders -> mps_failed */
    DO_MPIRUN,    /* argv, environment: on the run's first node */
    DO_DAEMON,    /* command: starts Open MPI's daemon, on the others */
    DO_STOP,      /* disposable -> sensors. Ends the processes, and sends the files to `collect` */
    DO_WORKSPACE, /* folder, inputs: makes the folder that an external program runs in */
    DO_GATHER,    /* sends its new and changed files; with `folder`, those that a lost agent left */
    DO_DISCARD,   /* folder: removes it, once its files are home */
} Verb;

typedef struct {
    Verb verb;
    bool gpus, mpirun, disposable, by_size;
    const char *name, *original, *command, *folder, *token, *mark, *attempt, *program;
    int64_t size, unless_size;
    Endpoint endpoint;
    LIST(Endpoint) targets;
    Orders orders;
    json_t *argv, *collect, *folders, *executables, *only, *except; /* texts */
    json_t *environment;
    json_t *inputs; /* name -> WorkspaceInput */
} AgentRequest;

typedef struct {
    const char *error;
    Node node;
    int port;
    Endpoint unreachable;
    const char *cause, *path, *mpirun_on_path, *loopback_name;
    double latency, bytes_per_second, disk_free;
    bool have, shares_folder, mps_failed;
    int64_t uid;
    json_t *attempt;
    Sensors sensors;
} Reply;

/* For sending, with borrowed members: REQUEST(DO_PROBE, .gpus = true). */
#define REQUEST(...) (&(AgentRequest){.verb = __VA_ARGS__})

extern const Schema protocol_request_schema, reply_schema;
