/* Before a submission: which of the nodes that may get the job need a copy of its folder. */
#pragma once

#include "slurm/copies.h"
#include "slurm/request.h"

/* Connects `copies`, and makes the nodes that do not see the folder at `path` the submission's
 * holders. The request loses nodes and cores that the job cannot use, so size it again. */
bool survey_nodes(Copies *copies, Submission *submission, SlurmRequest *request, const char *path,
                  Error *error);
