/* Broadcasts along a row or a column of the grid, which go on while the caller computes and polls.
 * The bytes pass from node to node in a ring, so that each link carries them once. */
#pragma once

#include "base/list.h"
#include "workloads/linpack/layout.h"
#include "workloads/task.h"

#include <mpi.h>

typedef struct {
    MPI_Comm ranks;
    Axis axis;
    int *nodes; /* for each place: a number that ranks on one node share */
} GridLine;

/* Collective. */
void grid_lines_create(Task *task, const Layout *layout, GridLine *row, GridLine *column);
void grid_line_destroy(GridLine *line);

typedef struct {
    int place;
    size_t sent;
} Receiver;

typedef struct {
    LIST(MPI_Request) all;
    int complete; /* of the first ones */
} Requests;

/* Start it as {0}, which is complete. It can be used again once it is complete. */
typedef struct {
    const GridLine *line;
    char *bytes;
    size_t size, arrived; /* the bytes arrive in order */
    int tag, sender;
    LIST(Receiver) receivers;
    Requests receives, sends;
} Broadcast;

/* Broadcasts that are under way together on one line need different tags. */
void broadcast_start(Broadcast *broadcast, const GridLine *line, int root, int tag, void *bytes,
                     size_t size);

/* True if anything has moved. */
bool broadcast_poll(Broadcast *broadcast);

static inline bool broadcast_has_arrived(const Broadcast *broadcast) {
    return broadcast->arrived == broadcast->size;
}

static inline bool broadcast_is_sending(const Broadcast *broadcast) {
    return broadcast->sends.complete < broadcast->sends.all.count;
}

static inline bool broadcast_is_complete(const Broadcast *broadcast) {
    return broadcast_has_arrived(broadcast) && !broadcast_is_sending(broadcast);
}

void broadcast_free(Broadcast *broadcast);
