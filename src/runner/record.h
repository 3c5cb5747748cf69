/* A job's result folder while it runs, and what the user is told along the way. */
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
    const char *out, *resume;
    bool json, tag;
    bool attached; /* see Attachment */
    bool is_batch;
    Detachment *detachment; /* NULL without --detach */
} RecordOptions;

typedef struct {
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
    ActiveRun active; /* its `run` is NULL between runs */
    int current;
    double began;
    Progress progress;
    double standing_due; /* when progress.json is next renewed */
    bool unsaved;        /* the last attempt to save failed */
} Record;

/* Takes over `runs`. Makes the folder or takes up the one to resume; announces skipped runs. */
bool record_open(Record *record, RecordOptions options, const Job *job, const Node *nodes,
                 int node_count, Runs runs, Error *error);

/* Brings home what a resumed result has left on these nodes. */
void record_bring_files(Record *record, Agents *agents);

/* Marks the next queued run as running, and makes it the active one. False at the end, and if
 * one of its files has changed. */
bool record_begin_run(Record *record);
void record_end_run(Record *record);

/* Says why the runs that are still queued, if there are any, will not be done. */
void record_stop(Record *record, const Error *why);

/* Saves and prints the result, frees the record and returns the exit code. */
int record_close(Record *record);
