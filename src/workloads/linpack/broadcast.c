#include "workloads/linpack/broadcast.h"

#include "base/memory.h"
#include "workloads/mpi/team.h"
#include "workloads/mpi/team_ranks.h"

#include <stdlib.h>

/* Open MPI sends up to 64 KiB over TCP without first asking the receiver, which may be computing.
 * Pieces also let a rank pass on the start of a message while the rest arrives. */
enum { REMOTE_PIECE = 62 << 10, LOCAL_PIECE = 256 << 10 };

static GridLine create_line(Axis along, Axis across, int node) {
    GridLine line = {.axis = along, .nodes = memory_zeroed((size_t)along.ranks, sizeof(int))};
    MPI_Comm_split(team_ranks(), across.own, along.own, &line.ranks);
    MPI_Allgather(&node, 1, MPI_INT, line.nodes, 1, MPI_INT, line.ranks);
    /* Open MPI connects two ranks when they first talk, which should not be timed. */
    AUTO_FREE int *unused = memory_zeroed((size_t)along.ranks, sizeof(int));
    MPI_Alltoall(line.nodes, 1, MPI_INT, unused, 1, MPI_INT, line.ranks);
    return line;
}

void grid_lines_create(Task *task, const Layout *layout, GridLine *row, GridLine *column) {
    const int node = team_first_with(task, task->host);
    *row = create_line(layout->columns, layout->rows, node);
    *column = create_line(layout->rows, layout->columns, node);
}

void grid_line_destroy(GridLine *line) {
    if (line->nodes)
        MPI_Comm_free(&line->ranks);
    free(line->nodes);
}

/* Going round from the root, the first place on a node serves the others there, and the next node.
 */
static int sender_of(const GridLine *line, int root, int place) {
    int last_first = root;
    for (int at = root; at != place; at = (at + 1) % line->axis.ranks) {
        if (line->nodes[at] == line->nodes[place])
            return at;
        if (line->nodes[at] != line->nodes[last_first] && line->nodes[at] != line->nodes[root])
            last_first = at;
    }
    return last_first;
}

static size_t piece_size(const Broadcast *broadcast, int peer) {
    const GridLine *line = broadcast->line;
    return line->nodes[peer] == line->nodes[line->axis.own] ? LOCAL_PIECE : REMOTE_PIECE;
}

static size_t piece_end(const Broadcast *broadcast, int peer, size_t begin) {
    const size_t end = begin + piece_size(broadcast, peer);
    return end < broadcast->size ? end : broadcast->size;
}

static MPI_Request *add_request(Requests *requests) {
    LIST_ADD(requests->all, MPI_REQUEST_NULL);
    return &requests->all.items[requests->all.count - 1];
}

/* The last piece completes only once it is received, so a slow rank is never sent much more than
 * it has room for. */
static void pass_on(Broadcast *broadcast) {
    FOR_EACH (receiver, broadcast->receivers) {
        for (size_t end;
             (end = piece_end(broadcast, receiver->place, receiver->sent)) <= broadcast->arrived &&
             end > receiver->sent;
             receiver->sent = end)
            (end == broadcast->size ? MPI_Issend : MPI_Isend)(
                broadcast->bytes + receiver->sent, (int)(end - receiver->sent), MPI_BYTE,
                receiver->place, broadcast->tag, broadcast->line->ranks,
                add_request(&broadcast->sends));
    }
}

void broadcast_start(Broadcast *broadcast, const GridLine *line, int root, int tag, void *bytes,
                     size_t size) {
    const int own = line->axis.own;
    broadcast->line = line;
    broadcast->bytes = bytes;
    broadcast->size = size;
    broadcast->arrived = own == root ? size : 0;
    broadcast->tag = tag;
    broadcast->sender = sender_of(line, root, own);
    broadcast->receivers.count = broadcast->receives.all.count = broadcast->sends.all.count = 0;
    broadcast->receives.complete = broadcast->sends.complete = 0;
    for (int hop = 1; hop < line->axis.ranks; hop++) {
        const int place = (root + hop) % line->axis.ranks;
        if (sender_of(line, root, place) == own)
            LIST_ADD(broadcast->receivers, ((Receiver){place, 0}));
    }
    for (size_t at = broadcast->arrived, end; at < size; at = end) {
        end = piece_end(broadcast, broadcast->sender, at);
        MPI_Irecv(broadcast->bytes + at, (int)(end - at), MPI_BYTE, broadcast->sender, tag,
                  line->ranks, add_request(&broadcast->receives));
    }
    pass_on(broadcast);
}

static bool next_is_complete(Requests *requests) {
    int is_complete = false;
    if (requests->complete < requests->all.count)
        MPI_Test(&requests->all.items[requests->complete], &is_complete, MPI_STATUS_IGNORE);
    requests->complete += is_complete != 0;
    return is_complete;
}

bool broadcast_poll(Broadcast *broadcast) {
    bool moved = false;
    while (next_is_complete(&broadcast->receives)) {
        broadcast->arrived = piece_end(broadcast, broadcast->sender, broadcast->arrived);
        pass_on(broadcast);
        moved = true;
    }
    while (next_is_complete(&broadcast->sends))
        moved = true;
    return moved;
}

void broadcast_free(Broadcast *broadcast) {
    free(broadcast->receivers.items);
    free(broadcast->receives.all.items);
    free(broadcast->sends.all.items);
}
