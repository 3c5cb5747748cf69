/* For src/launch only: several nodes' files in one attempt's folder, and apart again. */
#pragma once

#include "result/attempts.h"

/* Moves all that is in `from` there, and replaces nothing. It goes on where a kill stopped it. */
bool merge_files(RunFiles files, int attempt, const char *host, const char *from, Error *error);

/* For each of an earlier attempt's hosts in turn, an object of the files that it wrote: name on the
 * node -> name in the attempt's folder. `head` is the host that wrote straight into that folder, or
 * NULL. */
json_t *merge_undo(RunFiles files, int attempt, const char *head, Error *error);
