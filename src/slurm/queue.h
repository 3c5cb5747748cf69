/* sbatch, squeue and scancel. Nothing here needs accounting. */
#pragma once

#include "slurm/request.h"

typedef struct {
    char state[32];  /* Slurm's word; "" if it has forgotten the job, or does not answer */
    char reason[96]; /* why it is pending */
    char host[256];  /* where the script runs or ran; "" before that */
    bool is_over;
} QueueEntry;

/* Has Slurm say whether it could ever run the script, and submits nothing. */
bool queue_try(const SlurmRequest *request, const char *script, Error *error);

/* Returns the job's id, or 0. */
int64_t queue_submit(const SlurmRequest *request, const char *script, Error *error);

/* False if Slurm does not answer. Ids can come round again, so a job is ours only if its comment is
 * `comment`, unless that is NULL. */
bool queue_look(int64_t id, const char *comment, QueueEntry *entry, Error *error);

/* True, with the cause, for a pending job that no amount of waiting will start. */
bool queue_can_never_start(const QueueEntry *entry, Error *why);

bool queue_cancel(int64_t id, Error *error);
