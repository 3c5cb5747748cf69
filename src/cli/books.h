/* The record that rank 0 keeps when there is no launcher (see joined.c). Its heartbeat thread may
 * have to close it while the main thread computes, so each function takes a lock. On the other
 * ranks the books are never open, and nothing is recorded. */
#pragma once

#include "cli/record.h"
#include "workloads/task.h"

/* As record_open(), with a node for each rank. */
bool books_open(const Options *options, const Job *job, const Node *nodes, int ranks, json_t *runs,
                Error *error);

/* The record, whose current run has then begun; NULL if there is no more to do. */
const Record *books_begin_run(void);
void books_end_run(const json_t *reports);

/* Records or prints the failure, and ends all ranks. */
void books_abort(const Error *error);

/* Returns the job's exit code, or `otherwise` if they were not open. */
int books_close(int otherwise);

/* For heartbeat_start(). */
void books_beat(double fraction);
void books_stopping(int signal);

/* For a Task. */
void books_publish(Task *task, const char *name, bool is_checkpoint);
void books_keep_shares(Task *task, json_t *shares);
