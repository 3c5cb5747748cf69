/* What a workload declares. Parsing, help, planning, timing and the result follow from it. */
#pragma once

#include "base/memo.h"
#include "spec/job_types.h"
#include "workloads/measure.h"
#include "workloads/picture.h"
#include "workloads/task.h"

#include <stdio.h>

/* Bytes for the job's data. Planning adds each process's own needs and its GPU context. */
typedef struct {
    double host, device;
    double largest_buffer; /* on the device, where that can be much of its memory */
    bool loads_blas;       /* planning adds what that takes beyond the usual on some nodes */
} MemoryNeed;

typedef struct {
    bool passed;    /* the run is verified when this is true on every rank */
    bool unchecked; /* of an external program: it passed, since nothing was there to check it by */
    Error why_not;  /* when it is not */
    Error remark;   /* optional, when it is: what "passed" does not mean here; rank 0's is kept */
    json_t *answer; /* an empty object to fill in; rank 0's is kept */
    json_t *extra;  /* likewise: further fields of the run, which the summary prints too */
    double bytes;   /* the least that a repeat must move through memory, if bandwidth is of use */
    double work;    /* of all ranks, from a workload without `work`; rank 0's is kept */
    Measures measures; /* for the caller to free; of a built-in workload, rank 0's are kept */
} Verdict;

/* For a figure that each timed repeat gives, and `compare` can so judge. The answer gets their
 * median. */
void verdict_add_metric(Verdict *verdict, Measure metric, Reals samples);

/* What `resolve` has besides the settings. */
typedef struct {
    const json_t *given; /* each key that the user set -> its place, such as "job.yaml:3:1" */
    Memo *memo;          /* the job's: for what an input file showed, so that it is read once */
    json_t *warnings, *notes; /* the run's, to add to */
} Planning;

#define ECHO_WORDS "auto all first none"
typedef enum { ECHO_AUTO = 1, ECHO_ALL, ECHO_FIRST, ECHO_NONE } EchoChoice;

/* What an external program's settings ask of the launcher. */
typedef struct {
    bool restarts;        /* a resumed run starts with the files that it left */
    bool in_place;        /* see launch/in_place.h */
    bool needs_port;      /* see Peers */
    bool waits_for_first; /* the other ranks are servers, which end with rank 0 */
    EchoChoice echo;
} ProgramOptions;

/* Somebody else's program, which does its own MPI_Init or none. Each repeat starts it afresh, in a
 * folder that holds the run's inputs and whose new files go into the result. */
typedef struct {
    /* On every rank, once bound. `for_gpu` has the variables that show it only its own GPU. Gives
     * the wall time, and what the program's output showed: any JSON, which `judge` gets. */
    bool (*start)(Task *task, json_t *for_gpu, json_t **finds, double *seconds, Error *error);
    /* On the launcher, with an array of every rank's finds. It may replace `seconds`, the slowest
     * rank's wall time. */
    bool (*judge)(const Settings *settings, const json_t *finds, double *seconds, Verdict *verdict,
                  Error *error);
    /* Before a job is planned: makes the programs of those runs that are this workload's, in the
     * job's `folder`, and may point their settings at copies. What it runs prints to `log`. */
    bool (*build)(JobRuns runs, const char *folder, FILE *log, Error *error);
    ProgramOptions (*options)(const Settings *settings);
} ExternalProgram;

/* In a failed build's message, before the end of what it printed. */
#define BUILD_OUTPUT_FOLLOWS "; its last words:\n"

typedef struct {
    const char *field, *unit; /* "s" or "B/s" */
} AnswerUnit;

/* A square table for the report. Its rows, and the names that both its sides have, are fields of
 * Verdict.extra. */
typedef struct {
    const char *field, *names_field;
    const char *unit;
    double scale; /* from the stored numbers to that unit */
} Grid;

typedef struct {
    const char *name;
    const char *summary;
    const Key *keys;
    size_t settings_size;       /* of the struct that the keys fill, which is Settings.own */
    const Field *derived;       /* optional: its further members, which `resolve` may set */
    const char *size_key;       /* the count to lower when the job does not fit in memory */
    const char *other_size_key; /* optional: the one to try where lowering that is not enough */
    const char *rate_unit;      /* NULL where the work is not known */
    const char *main_answer;    /* optional: the field that a sweep shows, if not the first */
    const char *tiny_job; /* "KEY=VALUE ...", which `doctor` runs on every node; may be NULL */
    /* For `scaling: weak`: the work is proportional to this count, raised to this power. */
    struct {
        const char *key;
        int power;
    } growth;
    /* Optional: the bytes between nodes grow with this lower power of that count. A study can then
     * say from what size its nodes would pay. */
    int traffic_power;
    /* Optional: a key whose `auto` becomes `preferred` where that fits in memory, else
     * `low_memory`. */
    struct {
        const char *key, *preferred, *low_memory;
    } by_memory;
    const Picture *pictures;        /* optional; ends with one that has no field */
    const Grid *grids;              /* likewise */
    const AnswerUnit *answer_units; /* likewise */
    bool cpu_only;
    bool fills_memory;   /* `size_key` may be auto, which becomes the largest that safely fits */
    bool is_indivisible; /* the ranks' parts are its own affair, so `balance` does not apply */
    bool has_no_speedup; /* more ranks do other work, and not the same work sooner */
    bool spans_nodes; /* unless the job says otherwise: one rank a node, or two on a single one */

    /* Planning: on the launcher, before anything starts. Only `memory` is required. */

    /* Fills in settings that follow from others or from input files, and refuses bad input. */
    bool (*resolve)(Settings *settings, const Planning *planning, Error *error);
    /* How many ranks the work can keep busy. Where `ranks` and `threads` are left unset, spare
     * cores then become threads. */
    int64_t (*most_ranks)(const Settings *settings);
    /* A run with another count is skipped. */
    bool (*accepts_ranks)(const Settings *settings, Error *why_not);
    /* Whether it can use this GPU through the driver that `gpu` names. Without this, any will do.
     */
    bool (*runs_on)(const Settings *settings, const GpuInfo *gpu, Error *why_not);
    /* For one rank that does `share` of the work, on `gpu` or (NULL) the CPU. */
    MemoryNeed (*memory)(const Settings *settings, double share, const GpuInfo *gpu);
    /* In the rate's unit, for one repeat. Indivisible work that only the ranks know goes in the
     * Verdict instead. */
    double (*work)(const Settings *settings);
    /* For `plan`: one repeat's time, were all ranks like one that has `gpu` to itself or (NULL) is
     * on cores with this `isa`. */
    double (*rough_seconds)(const Settings *settings, const GpuInfo *gpu, const char *isa);

    /* Running: on every rank, in this order. A rank that fails ends the whole run, so it need not
     * tell the others. */

    /* Optional, for `balance: measured`, which creates and runs small slices first: changes a copy
     * of the settings so that such a trial is short and writes nothing. */
    void (*shorten)(Settings *settings);
    /* Untimed: puts inputs in place and loads kernels. */
    void *(*create)(Task *task, Error *error);
    /* Untimed and optional: before every repeat but the first. */
    bool (*reset)(void *state, Task *task, Error *error);
    /* Timed: returns when this rank's part is complete, on the GPU too. */
    bool (*run)(void *state, Task *task, Error *error);
    /* Untimed, after the last repeat: checks the answer and writes output files. */
    bool (*check)(void *state, Task *task, Verdict *verdict, Error *error);
    void (*destroy)(void *state);

    const ExternalProgram *program; /* in place of those five */
} Workload;

/* Ends with NULL. */
extern const Workload *const workloads[];

const Workload *workload_find(const char *name);
