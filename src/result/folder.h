/* Where a result and its files go. Whatever returns `char *` is the caller's to free. */
#pragma once

#include "result/result.h"

/* For --out: false if something is there already. */
bool result_folder_is_free(const char *path, Error *error);

/* Makes `wanted` or, when that is NULL, a new results/NAME-TIME with the link results/NAME-latest.
 * The job goes in as job.yaml. */
char *result_folder_create(const char *wanted, const char *name, const json_t *job_as_run,
                           Error *error);

/* The same for a job whose result is not kept. It lasts only while it names files on nodes. */
char *result_folder_create_unsaved(const char *name, const json_t *job_as_run, Error *error);

/* Before an extension that will run elsewhere: keeps a finished single run's outputs, which lie
 * outside the folder, where result_folder_extend() would. */
bool result_folder_keep_outputs(const char *folder, const Result *result, Error *error);

/* For a run's own files: the result folder itself, or runs/NNN in a sweep. Absolute, and not made.
 */
char *result_folder_of_run(const char *folder, const Result *result, int index);

/* Before runs are extended: keeps the earlier result, its job and those runs' outputs in
 * earlier/N/, and writes the new job. */
bool result_folder_extend(const char *folder, const Result *result, Result *earlier,
                          const json_t *job_as_run, Error *error);
