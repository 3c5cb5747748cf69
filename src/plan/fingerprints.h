/* What a job's programs and input files held when it began, so that neither a sweep nor --resume
 * mixes two versions of them unnoticed. They are kept in Result.inputs, by label.
 *
 * A change stops the sweep, unless the job may have made it itself. Later runs then get a warning.
 * That goes for whatever a folder holds, such as logs, and for a file in `files` that changes in
 * the first run that reads it. */
#pragma once

#include "result/result.h"
#include "spec/job.h"

typedef struct {
    char *label; /* "run 1, files: data/a", which holds wherever the file lies */
    char *path;
    char *fingerprint;        /* NULL if it is not watched */
    bool may_change;          /* at any time, and --resume then passes over it */
    bool may_change_at_first; /* until a run has read it */
    bool has_changed;         /* as it may */
} InputFile;

typedef struct {
    LIST(InputFile) all;
    json_t *uses;    /* "KEY PATH" -> the path of each file there -> its index in `all` */
    json_t *inputs;  /* the result's */
    json_t *dropped; /* those of its entries that have become null; the caller may clear it */
} InputFiles;

/* Fills in the result's `inputs`. Returns the `files` that the others take. */
InputFiles fingerprints_take(Result *result, const Job *job);
void fingerprints_free(InputFiles *files);

/* These look at that run's files alone, and read only those whose stamps have changed. */
bool fingerprints_check_before(InputFiles *files, Run *run, Error *error);
void fingerprints_check_after(InputFiles *files, Run *run);

/* At the end: a file that the job may have written itself, and that has changed, gets null. */
void fingerprints_drop_written(InputFiles *files);

/* Refuses a file that has changed or gone since `earlier`. It may have moved. */
bool fingerprints_match(Result *result, InputFiles files, const Result *earlier, Error *error);
