/* Which cores and GPUs the jobs on this machine hold, whoever started them. Each job has a file in
 * a folder that all can write, and the file counts only while its agent has it locked. */
#pragma once

#include "node/node.h"

typedef struct {
    const char *user, *name; /* the account here, and the job's name */
    const char *from;        /* USER@HOST of its launcher */
    const char *job;         /* the same in all claims of one job, which never clash; may be NULL */
    const char *cpus;        /* a Linux CPU list */
    json_t *gpus;            /* texts from claim_gpu_name() */
} Claim;

typedef LIST(Claim) Claims;

extern const Schema claim_schema;

/* The same in every job. `uuid` and `pci` may be NULL or empty. */
Label claim_gpu_name(const char *uuid, const char *pci, int index);

bool claims_overlap(const Claim *a, const Claim *b);

/* Sets `holders` on each of the node's cores and GPUs. */
void claims_mark(Claims claims, Node *node);

/* Adds `weight` to them for each of these claims. */
void claims_add_marks(Claims claims, int weight, Node *node);

/* Our own file. Starts as {0}. */
typedef struct {
    char *path;
    int lock;
} ClaimFile;

/* Gives up what `own` held, lists the other jobs, and takes `wanted` if it has `cpus`. False if
 * it overlaps one of them and we do not insist. Where no file can be made, the job goes unmarked.
 */
bool claims_take(ClaimFile *own, const Claim *wanted, bool insists, Claims *others);
void claims_release(ClaimFile *own);
