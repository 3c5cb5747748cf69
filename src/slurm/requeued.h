/* A job that Slurm starts again on another first node begins from a fresh copy of its folder. What
 * it wrote in the first copy is kept as a result of its own, in requeued/JOB-HOST. */
#pragma once

#include "slurm/copies.h"

/* For a job that is over, before its copies are dropped. */
bool requeued_bring(Copies *copies, Error *error);

/* The folders of all such results, as absolute paths. */
json_t *requeued_folders(const Submission *submission);
