/* What ranks tell their agent, and agents the launcher, as JSON lines (base/channel.h). */
#pragma once

#include "base/channel.h"
#include "result/run.h"

/* In the environment of a run's processes: the socket of their node's agent. */
#define AGENT_VARIABLE "CLUSTERRUN_AGENT"

/* Where the program is on this node, for the shell by which mpirun starts a rank. */
#define PROGRAM_VARIABLE "CLUSTERRUN_AGENT_PROGRAM"

/* Set if the ranks are to run an external program, which they must know before they connect. */
#define EXTERNAL_VARIABLE "CLUSTERRUN_AGENT_EXTERNAL"

/* The name under which the program stands in for ssh. Each agent puts it on the PATH. */
#define REMOTE_SHELL_NAME "clusterrun-rsh"

/* A rank, agent or launcher that has been silent for this long is given up. */
#define SILENCE_SECONDS 15

#define EVENT_WORDS                                                                                \
    "boot hello reply progress log exited signal rsh fault heartbeat input_taken started "         \
    "shares published note reports output done"

/* Each names the members that it sets. An agent passes on those from EVENT_STARTED, with `rank`. */
typedef enum {
    EVENT_UNKNOWN,
    EVENT_BOOT,        /* architecture, have: from the script that starts an agent */
    EVENT_HELLO,       /* program, folder, cache. From a rank: rank, answered with its Orders */
    EVENT_REPLY,       /* reply: see requests.h */
    EVENT_PROGRESS,    /* sent_at; fraction, of the node's slowest rank */
    EVENT_LOG,         /* text: a line that mpirun or a rank printed */
    EVENT_EXITED,      /* status, of mpirun or of its daemon */
    EVENT_SIGNAL,      /* number: the agent was told to stop */
    EVENT_RSH,         /* address, command: mpirun wants a daemon on another node */
    EVENT_FAULT,       /* text; of a rank also rank, sent_at, from_outside, its program's status */
    EVENT_HEARTBEAT,   /* fraction, timed: from a rank, ten times a second */
    EVENT_INPUT_TAKEN, /* the data of the last DO_INPUT is on its way to the program */
    EVENT_STARTED,     /* the rank has exchanged data with the others */
    EVENT_SHARES,      /* shares: from rank 0, once they are measured */
    /* name, checkpoint: a file in the rank's folder is finished. The rank gets an empty message
     * once the file is home, and publishes no other before that. */
    EVENT_PUBLISHED,
    EVENT_NOTE,    /* text: for the run's notes, however it ends */
    EVENT_REPORTS, /* reports: all ranks' from rank 0 or, of an external program, each its own */
    EVENT_OUTPUT,  /* data, on_stderr: what an external program printed */
    /* stretches, disposable. A run has succeeded only when every rank has said this. If all are
     * disposable they are then killed, since MPI_Finalize takes longer than a small job does. */
    EVENT_DONE,
} EventKind;

typedef struct {
    EventKind event;
    int rank;
    const char *text, *name, *architecture, *program, *folder, *cache, *address, *command;
    bool have, from_outside, timed, checkpoint, disposable, on_stderr;
    int status, number;
    double fraction;
    double sent_at; /* by the agent's own clock */
    Reals shares;
    RankReports reports;
    Stretches stretches;
    json_t *reply;
    const char *data; /* borrowed from the channel */
    size_t bytes;
} Event;

/* For sending, with borrowed members: EVENT(EVENT_LOG, .text = line). A fault that is no rank's
 * needs .rank = NONE. */
#define EVENT(...) (&(Event){.event = __VA_ARGS__})

json_t *event_json(const Event *event);
void event_send(Channel *channel, const Event *event);

/* From channel_next(). Refuses an event that lacks what its kind needs. */
bool event_load(Event *event, const json_t *message, const char *data, Error *error);
void event_free(Event *event);
