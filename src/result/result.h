/* The result of a job; docs/results.md describes it. */
#pragma once

#include "node/node.h"
#include "result/run.h"

enum { RESULT_FORMAT = 1 };
#define RESULT_FILE "result.json"
#define PROGRESS_FILE "progress.json" /* see report/progress.h */
#define DETACHED_FILE "detached"      /* see runner/detach.h */
#define JOURNAL_FILE "result.journal" /* see result/journal.h */

typedef enum {
    EXIT_OK = 0,
    EXIT_WRONG = 1,
    EXIT_REFUSED = 2, /* bad usage or input; nothing was started */
    EXIT_FAILED = 3,
    EXIT_SIGNAL = 128, /* plus its number */
} ExitCode;

typedef struct {
    int64_t job;
    const char *folder; /* only in what --json prints */
    Stored stored;
} SlurmJob;

typedef struct {
    int format;
    const char *version, *name, *started;
    Status status;
    const char *error;
    const char *launcher; /* its machine, until it has concluded the result */
    json_t *warnings;
    Nodes nodes;
    Runs runs;
    json_t *inputs; /* see plan/fingerprints.h */
    json_t *findings;
    json_t *bench; /* as a Job's */
    SlurmJob slurm;
    Stored stored;
} Result;

extern const Schema result_schema;

/* AUTO_RESULT Result result = {0}; frees it on every way out of the block. */
#define AUTO_RESULT __attribute__((cleanup(result_free)))

/* Takes over `runs`. Nodes with one host name are listed once. */
Result result_create(const char *name, const Node *nodes, int node_count, Runs runs);

/* For a job that never began. */
Result result_of_failure(Status status, const char *error);

void result_free(Result *result);

/* Sets the status from those of the runs, and returns the exit code. `signal` may be 0. Runs that
 * were never reached stay queued. */
int result_conclude(Result *result, int signal);

json_t *result_json(const Result *result);

/* The same without the measured fields. */
json_t *result_plan_json(const Result *plan);

/* Replaces FOLDER/result.json atomically, and removes its journal. */
bool result_save(const Result *result, const char *folder, Error *error);

/* Atomically, and so that the new name outlasts a power cut too. */
bool result_write_file(const char *folder, const char *name, const char *text, Error *error);

/* The same from a result folder or its result.json. If its launcher has died, it is marked as
 * interrupted and the folder is put in order: see result/recovery.h. */
bool result_load(Result *result, const char *path, Error *error);

/* Indented, with numbers that read back exactly; the caller frees it. */
char *result_text(const json_t *document);
