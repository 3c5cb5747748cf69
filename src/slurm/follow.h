/* --wait: follows a submitted job to its end, showing its state and its log on standard error. */
#pragma once

#include "slurm/collect.h"

/* Such as "Job 7 is queued (Resources)"; the caller frees it. */
char *follow_state_text(const Submission *submission, const QueueEntry *entry);

/* True once the result is home; otherwise `failure` is the exit code. If the job is `ours`, Ctrl-C
 * cancels it, and `cancelled_for` is that signal; otherwise 0. Nothing else cancels it. */
bool follow_job(Submission *submission, bool ours, int *cancelled_for, int *failure, Error *error);
