/* One rank's part of a force evaluation: what it computes in which order, and with whom it
 * exchanges what.
 *
 * Bodies travel in chunks, each a few tiles of one owner. A chunk's positions go down a tree: from
 * the owner to one rank on each node that needs them, and from there to that node's other ranks.
 * Its sums come back up the same tree, and are added at each level. So a chunk crosses a node's
 * link once each way, however many ranks the node has.
 *
 * A rank holds only its own chunks and those that it needs. Here, tiles are numbered among those.
 */
#pragma once

#include "workloads/nbody/division.h"
#include "workloads/nbody/plan.h"

typedef struct {
    Patch patch;
    Range blocks;
} Stage;

typedef struct {
    int rank;
    bool is_remote; /* on another node */
} Peer;

typedef struct {
    int number; /* in the whole job */
    Range tiles;
    Peer parent;                 /* its rank is NONE for the own chunks */
    int first_stage, last_stage; /* that use it; NONE for its own */
} Chunk;

/* A branch of a chunk's tree, to a rank that gets the chunk from this one. */
typedef struct {
    int chunk; /* an index into the schedule's */
    Peer peer;
    double due; /* the fraction of its work that the child can do without the chunk */
} Child;

typedef struct {
    Tiling tiling;
    Range own;    /* tiles */
    Range bodies; /* its own, as the whole job numbers them */
    LIST(Stage) stages;
    int64_t blocks, largest_stage; /* both in blocks */
    LIST(Chunk) chunks;
    LIST(Child) children; /* the most urgent first */
} Schedule;

Schedule schedule_create(const NbodyPlan *plan, const Division *division, int rank);
void schedule_free(Schedule *schedule);
