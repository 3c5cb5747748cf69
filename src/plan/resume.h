/* --resume: joins a freshly planned result with the earlier one in its folder. */
#pragma once

#include "result/attempts.h"

/* Brings into a freshly planned result the runs that `earlier` finished, and the checkpoints and
 * measured shares of those it did not. The layout may have changed and files may have moved, but
 * not what is computed, except that a run may be extended: see Key.extends_with. */
bool resume_merge(Result *result, const Result *earlier, const char *folder, bool *any_extended,
                  Error *error);

/* A bench describes its nodes, so it cannot move to others as a job can. */
bool resume_check_bench(const Result *result, const Result *earlier, Error *error);

/* Once nothing can refuse the resume: sets aside the files of the runs that will be tried again. */
bool resume_keep_files(Result *result, Result *earlier, const char *folder, Error *error);

/* The same for one run that is to be tried again. */
bool resume_keep_run_files(Run *run, RunFiles old, Error *error);
