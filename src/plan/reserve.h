/* For concurrent sweeps: finds room for a planned run beside others. It keeps its layout (so many
 * ranks and GPUs on each of so many nodes), and gets other nodes, cores and GPUs. */
#pragma once

#include "node/claims.h"
#include "result/run.h"

/* What a run takes on each of its nodes, in the order of its ranks. */
typedef struct {
    int count;
    int *nodes;
    Claim *claims; /* with only `cpus` and `gpus` */
    double *memory;
} Reservation;

void reservation_free(Reservation *reservation);

/* How one node is being used. Starts as {0}. */
typedef struct {
    Claims others; /* of other jobs */
    Claims ours;   /* borrowed from reservations */
    double memory; /* of ours */
    bool is_lost;
    bool has_retry; /* one of our runs there has been on a node that was lost */
} NodeUse;

/* In the nodes, it sets `holders`. */
typedef struct {
    Node *nodes;
    NodeUse *uses;
    int count;
} Pool;

/* What to keep clear of. Cores and GPUs that are not avoided are still taken last, if others'. */
enum { AVOID_OURS = 1, AVOID_OTHERS = 2, AVOID_RETRIES = 4 };

/* False if there is no room. `moved` may be NULL; otherwise it becomes a copy of the run there. */
bool reserve(Pool pool, const Run *run, int avoid, Reservation *reservation, Run *moved);

/* Counts it among ours, until pool_forget_ours(). */
void pool_add(Pool pool, const Reservation *reservation);
void pool_forget_ours(Pool pool);

/* Whether our runs have all the cores of the nodes that are left. */
bool pool_is_full(Pool pool);

/* Whether these runs are to go side by side: there are several, and all say so. */
bool runs_are_concurrent(Runs runs);

/* For `plan`: moves the first runs to where they would start on idle nodes, and returns how many
 * those are. */
int reserve_first_runs(Runs runs, Node *nodes, int count);
