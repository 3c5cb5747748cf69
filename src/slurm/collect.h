/* Brings a submitted job's result home, and finishes it once the job is over. */
#pragma once

#include "slurm/queue.h"
#include "slurm/submission.h"

/* What Slurm says of the job; false if it does not answer. Ids come round again, so the job is
 * known by its id, its user and the time of its submission. */
bool collect_query(const Submission *submission, QueueEntry *entry, Error *error);

/* Brings what there is so far. If the job is over, that includes its files; the submission then
 * gets its `exit`, and the nodes' copies go. After a failure nothing is lost, so it can be
 * repeated. */
bool collect(Submission *submission, const QueueEntry *entry, Error *error);

/* Ends a job that is not, or no longer, in the queue and never began. */
bool collect_give_up(Submission *submission, int code, const char *why, Error *error);
