/* A job's result and its folder, from before the first run until they are saved. */
#pragma once

#include "launch/active_run.h"
#include "launch/agents.h"
#include "plan/fingerprints.h"
#include "report/echo.h"
#include "report/progress.h"
#include "result/journal.h"
#include "runner/detach.h"
#include "spec/job.h"

/* From the command line. */
typedef struct {
    const char *out, *resume, *cluster, *hosts;
    bool json, tag;
    bool attached; /* see Attachment */
    bool is_batch;
    Detachment *detachment; /* NULL without --detach */
} RecordOptions;

typedef struct Record Record;

/* From record_begin() until record_end(). */
typedef struct {
    Record *record;
    ActiveRun active;      /* its `run` is NULL otherwise */
    Attachment attachment; /* its own, if it is one of several side by side */
    double began;
} OpenRun;

struct Record {
    RecordOptions options;
    Result result;
    json_t *varied;   /* the keys that tell the runs apart */
    InputFiles files; /* that the runs read */
    char *folder;
    bool is_kept; /* otherwise the folder is only for the time of the run */
    const char *job_folder;
    Attachment attachment;
    Echo echo;
    bool has_echoed; /* in this run */
    int lock;        /* held on the folder, so that two jobs cannot go on with one result */
    Journal journal;
    OpenRun open;     /* where runs are done in turn */
    int first_queued; /* none before it is */
    int ended;        /* runs, since it was opened */
    Progress progress;
    double standing_due; /* when progress.json is next renewed */
    bool unsaved;        /* the last attempt to save failed */
};

/* Takes over `runs`. Makes the folder or takes up the one to resume; announces skipped runs. */
bool record_open(Record *record, RecordOptions options, const Job *job, const Node *nodes,
                 int node_count, Runs runs, Error *error);

bool record_is_sweep(const Record *record);

/* Whether it has one run, with one repeat and no warm-up. */
bool record_is_one_launch(const Record *record);

/* Brings home what a resumed result has left on these nodes. */
void record_bring_files(Record *record, Agents *agents);

/* Marks a queued run as running. False if one of its files has changed. */
bool record_begin(Record *record, int index, OpenRun *open);
void record_end(OpenRun *open);

/* Begins the next queued run, as the record's own `open`. Also false at the end. */
bool record_begin_next(Record *record);

/* In place of record_end(), for a run that was on a lost node: it is queued again as `planned`, and
 * keeps its files as an earlier attempt's. False if those cannot be set aside. */
bool record_queue_again(OpenRun *open, const Run *planned, const char *lost_host);

/* Says why the runs that are still queued, if there are any, will not be done. */
void record_stop(Record *record, const Error *why);

/* Saves and prints the result, frees the record and returns the exit code. */
int record_close(Record *record);
