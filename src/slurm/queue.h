/* sbatch, squeue and scancel. Nothing here needs accounting. */
#pragma once

#include "slurm/request.h"

typedef struct {
    char state[32];  /* Slurm's word; "" if it has forgotten the job, or does not answer */
    char reason[96]; /* why it is pending */
    char host[256];  /* where the script runs or ran; "" before that */
    char comment[64];
    int64_t user;      /* the owner's user id */
    int64_t submitted; /* seconds since 1970, by the controller's clock; a requeue resets it */
    bool is_over;
} QueueEntry;

/* Has Slurm say whether it could ever run the script, and submits nothing. */
bool queue_try(const SlurmRequest *request, const char *script, Error *error);

/* Returns the job's id, or 0. */
int64_t queue_submit(const SlurmRequest *request, const char *script, Error *error);

/* Whichever job has that id now. Both are false if Slurm does not answer. */
bool queue_query(int64_t id, QueueEntry *entry, Error *error);
bool queue_was_requeued(int64_t id, bool *requeued, Error *error);

/* In plain words, what keeps a job pending that may need someone to act; otherwise NULL. */
const char *queue_obstacle(const QueueEntry *entry);

/* True, with the cause and the remedies, only if Slurm itself says so. */
bool queue_can_never_start(int64_t id, const QueueEntry *entry, Error *why);

bool queue_cancel(int64_t id, Error *error);
