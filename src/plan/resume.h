#pragma once

#include "result/result.h"

/* Brings into a freshly planned result the runs that `earlier` finished, and the checkpoints and
 * measured shares of those it did not. The layout may have changed and files may have moved, but
 * not what is computed. */
bool resume_merge(Result *result, const Result *earlier, Error *error);
