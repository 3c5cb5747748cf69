/* What the user is told while a job runs, and at its end. */
#pragma once

#include "runner/record_types.h"

void display_skipped_runs(const Record *record);

/* An ActiveRun's `on_output` and `on_progress`; `opaque` is its OpenRun. */
bool display_output(void *opaque, const Event *output, double deadline, Error *error);
void display_progress(void *opaque, double fraction);

/* How far a concurrent sweep has come. To be called often. */
void display_side_by_side(Record *record, int running);

/* A line on standard error, in place of the progress bar. */
void display_line(Record *record, const char *line);

void display_retry(Record *record, const Run *run, const char *lost_host);
void display_run_end(const Record *record, const Run *run);

/* The summary, with how to resume queued runs and fetch files that are left on nodes. */
void display_result(const Record *record, bool has_queued, bool has_files_left);
