/* What a job's programs and input files held when it began, so that --resume cannot mix two
 * versions of them in one result. They are kept in Result.inputs, by label. */
#pragma once

#include "result/result.h"

typedef struct {
    char *label; /* "run 1, files: data/a", which holds wherever the file lies */
    char *path;
    char *stamp; /* changes with any write; NULL unless the job may write the file itself */
} InputFile;

typedef LIST(InputFile) InputFiles;

/* Fills in the result's `inputs`. Returns the list of `files` that the others take. */
InputFiles fingerprints_take(Result *result);
void fingerprints_free(InputFiles *files);

/* After a run: a file that the job may have written itself, and that has changed, gets null. */
void fingerprints_drop_written(Result *result, InputFiles files, json_t *changed);

/* Refuses a file that has changed or gone since `earlier`. It may have moved. */
bool fingerprints_match(Result *result, InputFiles files, const Result *earlier, Error *error);
