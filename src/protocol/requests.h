/* What the launcher asks of an agent, and what the agent replies. */
#pragma once

#include "node/claims.h"
#include "node/gpus.h"
#include "node/status.h"
#include "result/run.h"

/* In an agent's cache, for submitted jobs. With its dot, it never expires. */
#define JOB_COPIES ".jobs"

/* What the ranks on one node are told about a run. */
typedef struct {
    Settings settings; /* with paths as they are on the node */
    Reals shares;      /* of all ranks */
    bool measure;      /* the shares first */
    Seats seats;       /* of at least this node's ranks; a built-in one gets only its own */
    const char *folder, *checkpoint; /* see Task */
    int umask;                       /* the user's, since a login may have another */
    json_t *variables;               /* to set or, if null, unset on this node; may be NULL */
    const char *workdir;             /* this and the next three: see Surroundings */
    bool attached, shows_prompts;
    Peers peers;
    /* Added by the agent: a folder for Open MPI, the user's own search paths, and for rank 0 of an
     * attached program the path of its input. */
    const char *shared_memory, *path, *library_path, *input;
} Orders;

extern const Schema orders_schema;

/* With the seats on `host`, or with NULL all. */
Orders orders_create(const Run *run, const char *host);
void orders_free(Orders *orders);

/* NULL if the rank is not on this node. */
const Seat *orders_seat(const Orders *orders, int rank);

enum { LAST_PORT = 65535 };

/* One end of a TCP connection between nodes. */
typedef struct {
    const char *host, *address;
    int port;
    int mtu;           /* if positive, no packet may be larger */
    bool send_data;    /* a test connection is to carry full packets */
    bool connected;    /* after a test */
    const char *cause; /* of its failure */
} Endpoint;

typedef LIST(Endpoint) Endpoints;

/* A file of the launcher's that a node needs. */
typedef struct {
    const char *original; /* its path at the launcher */
    const char *name;     /* FINGERPRINT/NAME */
    int64_t size;
    bool may_change;  /* on the node, without keeping a launch from beginning */
    const char *path; /* on the node: the original's, or that of a copy in the cache */
    bool have;
} Offer;

typedef LIST(Offer) Offers;

extern const Schema offer_schema;

/* How long a slow SD card may take to read them all. */
double offers_reading_seconds(Offers offers);

/* A file or folder that is put in an external program's folder. */
typedef struct {
    const char *path; /* of its copy on the node; NULL for a folder */
    int mode;
    json_t *values; /* of a template: what to fill in */
} WorkspaceInput;

extern const Schema protocol_input_schema;

#define VERB_WORDS                                                                                 \
    "probe listen connect send receive checkup status exec claim offer sync job_query job_keep "   \
    "job_send job_drop prepare mpirun daemon subagent arrived dismiss input stop look workspace "  \
    "ready gather discard"

/* Each names the request's members, and after the arrow the reply's. All but those from DO_MPIRUN
 * to DO_INPUT get one reply, with `error` on a failure. */
typedef enum {
    DO_PROBE = 1, /* gpus, mpirun -> node */
    DO_LISTEN,    /* targets, with the lowest port or 0 -> endpoints, for others to try */
    DO_CONNECT,   /* from endpoint's address to targets -> endpoints, tested */
    DO_SEND,      /* endpoint -> latency; it then streams over the link */
    DO_RECEIVE,   /* -> bytes_per_second, of that stream */
    DO_CHECKUP,   /* size, in ranks -> disk_free, mpirun_on_path, loopback_name, shm_is_short */
    DO_STATUS,    /* -> status */
    DO_EXEC,      /* argv, umask: starts it. EVENT_LOG and EVENT_EXITED follow */
    DO_CLAIM, /* claim, insists -> have, claims of others, memory_available; see node/claims.h */
    DO_OFFER, /* offers -> offers, with whether it does `have` each, and its path */
    DO_SYNC,  /* offers -> the same, once these files, sent before it, are stored */
    /* For the copy of the submitted job with this `token`: see slurm/copies.h. */
    DO_JOB_QUERY, /* mark, attempt -> shares_folder, uid, attempt */
    DO_JOB_KEEP,  /* program */
    DO_JOB_SEND,  /* the `wanted`, and all but `except` if given; unless_size if by_size */
    DO_JOB_DROP,
    /* DO_PREPARE and DO_STOP also take the `offers` in use, and reply which have `changed`. */
    DO_PREPARE,  /* orders, endpoint -> mps_failed, cause of a start that may fail */
    DO_MPIRUN,   /* argv, environment: on the run's first node */
    DO_DAEMON,   /* command: starts Open MPI's daemon, on the others */
    DO_SUBAGENT, /* stream_id: starts one at the end of that stream; see agent/subagents.c */
    DO_ARRIVED,  /* the file of the last EVENT_PUBLISHED is in the result folder */
    DO_DISMISS,  /* rank 0 has ended, so the others end their programs, which is no fault */
    DO_INPUT,    /* data: for rank 0's standard input, which ends if there is none */
    DO_STOP,     /* disposable -> sensors. Ends the processes, and sends the files to `collect` */
    DO_LOOK,     /* folder, mark, stamp -> shares_folder: see launch/in_place.c */
    /* For the `folder` in which an attempt at a run writes its files: see result/manifest.h. */
    DO_WORKSPACE, /* inputs, umask, replace: makes it. If it `awaits_files`, they follow */
    DO_READY,     /* after those files */
    DO_GATHER,    /* sends its new and changed files -> whether the node does `have` it */
    DO_DISCARD,   /* removes it, once its files are home */
} Verb;

typedef struct {
    Verb verb;
    GpuSearch gpus;
    bool mpirun, disposable, by_size, replace, awaits_files, insists;
    Claim claim;
    int umask, stream_id;
    const char *command, *folder, *token, *mark, *stamp, *attempt, *program;
    int64_t size, unless_size;
    Endpoint endpoint;
    Endpoints targets;
    Offers offers;
    Orders orders;
    json_t *argv, *collect, *wanted, *except; /* texts */
    json_t *environment;
    json_t *inputs;   /* name -> WorkspaceInput */
    const char *data; /* borrowed from the channel */
    size_t bytes;
} AgentRequest;

typedef struct {
    const char *error;
    Node node;
    Endpoints endpoints;
    Offers offers, changed;
    Claims claims;
    NodeStatus status;
    const char *cause, *mpirun_on_path, *loopback_name;
    double latency, bytes_per_second, disk_free, memory_available;
    bool have, shares_folder, mps_failed, shm_is_short;
    int64_t uid;
    json_t *attempt;
    Sensors sensors;
} Reply;

/* For sending, with borrowed members: REQUEST(DO_PROBE, .gpus = true). */
#define REQUEST(...) (&(AgentRequest){.verb = __VA_ARGS__})

extern const Schema protocol_request_schema, reply_schema;
