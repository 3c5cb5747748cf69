/* What a workload's `resolve` needs of .npy files. However many runs name a file, its header is
 * read once, and its elements once for each precision. */
#pragma once

#include "workloads/npy/npy.h"
#include "workloads/workload.h"

/* Fills in a file that is not open, and that borrows `path`. */
bool npy_plan_header(const Planning *planning, const char *path, NpyFile *file, Error *error);

/* `examine` gets the open file. `what` tells it from other workloads' examinations. */
bool npy_plan_contents(const Planning *planning, const char *path, bool single, const char *what,
                       bool (*examine)(const NpyFile *file, bool single, Error *error),
                       Error *error);

/* One such: reads every element, since the reader refuses NaN and infinity. Gives up when a signal
 * is caught. */
bool npy_is_finite(const NpyFile *file, bool single, Error *error);

/* Sets a count that files fix, or refuses the job's other value. `because` is such as "the files a
 * and b make it". */
bool npy_plan_count(const Planning *planning, const char *key, int64_t *setting, int64_t count,
                    const char *because, Error *error);

/* Refuses an output key, whose path may be NULL, that names this input. */
bool npy_plan_keep_input(const Planning *planning, const char *key, const char *output,
                         const char *input, Error *error);

/* Refuses an output key whose file name promises text. */
bool npy_check_output_name(const char *path, const json_t *given, const char *key, Error *error);
