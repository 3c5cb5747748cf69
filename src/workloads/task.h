/* One rank's view of a run: what a workload is given, and how it reports back. */
#pragma once

#include "base/json.h"
#include "gpu/device.h"
#include "spec/tables.h"
#include "workloads/range.h"

/* While a rank's speed is measured, its slice is the job's first units, whatever its share. */
typedef struct {
    double fraction;      /* rounded up to whole units */
    int64_t given, total; /* task_slice() adds up the units that it gave, and those there were */
} TrialSlice;

/* Where an external program's ranks can find one another. */
typedef struct {
    const char *hosts;     /* the run's nodes, with commas */
    const char *master;    /* the first one's address on the job's network */
    const char *interface; /* this node's, on that network */
    int node;              /* this one's number, from 0 */
    int port;              /* that was free on the first node, if the program asked for one */
} Peers;

/* What an external program is started in. */
typedef struct {
    const char *workdir; /* the user's own folder, in place of the task's; may be NULL */
    /* It has the user's streams: all its output is passed on, with its errors apart. With
     * `shows_prompts`, so is an unfinished line, after a pause. */
    bool attached, shows_prompts;
    Peers peers;
    int local_rank, local_ranks; /* among those on this node */
    const int *local_gpus;       /* for each of those, as in Seat.gpu */
    bool (*is_dismissed)(void);  /* as a server, whose client has ended; may be NULL */
    int input;                   /* a descriptor; 0 for none */
    int exit_code;               /* afterwards, if it ended by itself: as a shell would give it */
} Surroundings;

typedef struct Task {
    const Settings *settings; /* resolved; file keys hold paths on this node */
    int rank, ranks;
    const char *host;     /* as the cluster file names it */
    int threads;          /* OpenMP's default team size is already this */
    const double *shares; /* of the work, for every rank; they sum to 1 */
    TrialSlice *trial;    /* NULL in a real run; `check` is not called in a trial */
    Gpu *gpu;             /* NULL on a CPU rank */

    /* On rank 0, a folder for files that belong in the result; see `publish`. An external program
     * has one on every node. */
    const char *folder;
    /* When a run is resumed, the last file that it published as a checkpoint; otherwise NULL. */
    const char *checkpoint;

    Surroundings *surroundings; /* NULL for a built-in workload */

    /* Parts of `run`, whose rest is computing. team.h adds to `mpi`, the workload to the others. */
    struct {
        double transfer, mpi;
        double uncounted; /* inside `run` but not part of its time: snapshots and their checks */
    } seconds;
    double skipped_work; /* the fraction that a resumed `run` found done, kept out of the rate */
    bool idle;           /* set it when this rank got no work */
    json_t *warnings;

    /* Call at least every few seconds, with the fraction of this rank's `run` that is done. It is
     * cheap, and it is where a rank that was asked to stop lets the GPU finish and exits.
     * Progress never goes back, so other work, such as a check, passes 0. */
    void (*progress)(struct Task *task, double fraction);
    /* Sends a finished file in `folder` to the result folder at once, so that it outlives a fault.
     * It first waits until the last one has arrived, so its time belongs to `uncounted`. */
    void (*publish)(struct Task *task, const char *name, bool is_checkpoint);
    /* For an external program's output: any bytes, to be added to the run's log. */
    void (*log)(struct Task *task, bool on_stderr, const char *bytes, size_t size);
    /* Not for workloads: saves newly measured shares in the result. */
    void (*keep_shares)(struct Task *task, Reals shares);
    /* See task_count_traffic(). NULL outside the timed repeats. */
    void (*count_traffic)(struct Task *task, bool counting);
} Task;

/* All ranks call it with false before an `uncounted` part that sends data, and with true after it,
 * which keeps those bytes out of the run's `network`. Its own time belongs to that part. */
static inline void task_count_traffic(Task *task, bool counting) {
    if (task->count_traffic)
        task->count_traffic(task, counting);
}

/* A rank's part of [0, total), by the shares. Parts are in rank order, and may be empty. */
Range task_slice(const Task *task, int rank, int64_t total);

/* Shown in the summary and saved in the result, once however many ranks say it. */
void task_warn(Task *task, const char *format, ...) PRINTF_LIKE(2);

/* For an input file that no longer has the shape that planning saw. Sets the error, and is false.
 */
bool task_input_changed(const char *path, Error *error);
