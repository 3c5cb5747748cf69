/* A job's result and its folder, from before the first run until they are saved. */
#pragma once

#include "launch/agents.h"
#include "runner/record_types.h"
#include "spec/job.h"

/* Takes over `runs`. Makes the folder or takes up the one to resume; announces skipped runs. */
bool record_open(Record *record, RecordOptions options, const Job *job, const Node *nodes,
                 int node_count, Runs runs, Error *error);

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
