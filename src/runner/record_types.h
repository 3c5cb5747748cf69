/* The state of a job under way, which record.h changes and display.h shows. */
#pragma once

#include "launch/active_run.h"
#include "plan/fingerprints.h"
#include "report/echo.h"
#include "report/progress.h"
#include "result/journal.h"
#include "runner/detach.h"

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

static inline bool record_is_sweep(const Record *record) {
    return record->result.runs.count > 1;
}

static inline bool record_is_one_launch(const Record *record) {
    const Settings *settings = &record->result.runs.items[0].settings;
    return !record_is_sweep(record) && settings->warmup + settings->repeat == 1;
}
