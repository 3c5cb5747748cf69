/* Where a result and its files go. Whatever returns `char *` is the caller's to free. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* For --out: false if something is there already. */
bool result_folder_is_free(const char *path, Error *error);

/* Makes `wanted` or, when that is NULL, a new results/NAME-TIME with the link results/NAME-latest.
 * The job goes in as job.yaml. */
char *result_folder_create(const char *wanted, const char *name, const json_t *job_as_run,
                           Error *error);

/* For a run's own files: the result folder itself, or runs/NNN in a sweep. Absolute, and not made.
 */
char *result_folder_of_run(const char *folder, const json_t *result, size_t index);

/* Where an output that the job names as `path` goes: into `run_folder`, unless that is NULL. */
char *result_folder_output_path(const char *run_folder, const char *path);
