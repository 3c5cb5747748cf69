#include "workloads/mpi/team_messages.h"

#include "base/memory.h"
#include "workloads/mpi/team_ranks.h"

#include <stdlib.h>

/* Clear of team.c's. */
enum { FIRST_TAG = 1000 };

/* TCP shares a link evenly among its connections, so messages that are sent together all arrive
 * late. Those to other nodes therefore wait in a queue while this many bytes are unconfirmed. */
enum { WINDOW_BYTES = 48 << 10 };

/* They go in pieces, well under the 64 KiB that Open MPI sends over TCP without first asking the
 * receiver, but in few, since each poll looks at all of them. This size and the window measured
 * best on links shaped to 1 Gbit/s. Within a node, whole messages were faster. */
enum { PIECE_BYTES = 12 << 10, MOST_PIECES = 16 };

typedef struct {
    int *missing; /* NULL for a send */
    size_t window_bytes;
} Started;

struct TeamMessages {
    MPI_Request *requests;
    Started *started;
    int *indices; /* for MPI_Testsome */
    int count, complete;
    TeamMessage *queue;
    int queued, dequeued;
    size_t unconfirmed;
};

TeamMessages *team_messages_create(int most) {
    const size_t pieces = (size_t)most * MOST_PIECES;
    TeamMessages *messages = memory_zeroed(1, sizeof *messages);
    messages->requests = memory_zeroed(pieces, sizeof(MPI_Request));
    messages->started = memory_zeroed(pieces, sizeof(Started));
    messages->indices = memory_zeroed(pieces, sizeof(int));
    messages->queue = memory_zeroed((size_t)most, sizeof(TeamMessage));
    return messages;
}

void team_messages_destroy(TeamMessages *messages) {
    if (!messages)
        return;
    free(messages->requests);
    free(messages->started);
    free(messages->indices);
    free(messages->queue);
    free(messages);
}

static MPI_Request *next_request(TeamMessages *messages, Started started) {
    messages->started[messages->count] = started;
    return &messages->requests[messages->count++];
}

static int count_pieces(TeamMessage message) {
    const size_t pieces = message.is_remote ? (message.size + PIECE_BYTES - 1) / PIECE_BYTES : 1;
    return pieces < MOST_PIECES ? (int)pieces : MOST_PIECES;
}

/* The pieces share a tag, as MPI keeps their order. */
static TeamMessage piece_of(TeamMessage message, int index) {
    const Range part = range_part((Range){0, (int64_t)message.size}, index, count_pieces(message));
    message.bytes = (char *)message.bytes + part.begin;
    message.size = (size_t)range_length(part);
    return message;
}

void team_messages_receive(TeamMessages *messages, TeamMessage message, int *missing) {
    *missing = count_pieces(message);
    for (int i = 0; i < count_pieces(message); i++) {
        const TeamMessage piece = piece_of(message, i);
        MPI_Irecv(piece.bytes, (int)piece.size, MPI_BYTE, piece.peer, FIRST_TAG + piece.tag,
                  team_ranks(), next_request(messages, (Started){.missing = missing}));
    }
}

/* A remote message's last piece is sent synchronously: it completes once the receiver has it. */
static void start_sending(TeamMessages *messages, TeamMessage message) {
    const int pieces = count_pieces(message);
    for (int i = 0; i < pieces; i++) {
        const TeamMessage piece = piece_of(message, i);
        const bool confirms = message.is_remote && i == pieces - 1;
        const Started started = {.window_bytes = confirms ? message.size : 0};
        messages->unconfirmed += started.window_bytes;
        (confirms ? MPI_Issend : MPI_Isend)(piece.bytes, (int)piece.size, MPI_BYTE, piece.peer,
                                            FIRST_TAG + piece.tag, team_ranks(),
                                            next_request(messages, started));
    }
}

/* However large the messages, a second follows the first without waiting for it. */
static void fill_window(TeamMessages *messages) {
    while (messages->dequeued < messages->queued &&
           (messages->unconfirmed < WINDOW_BYTES ||
            messages->unconfirmed <= messages->queue[messages->dequeued].size))
        start_sending(messages, messages->queue[messages->dequeued++]);
}

void team_messages_send(TeamMessages *messages, TeamMessage message) {
    if (message.is_remote) {
        messages->queue[messages->queued++] = message;
        fill_window(messages);
    } else {
        start_sending(messages, message);
    }
}

bool team_messages_poll(TeamMessages *messages) {
    bool any_arrived = false;
    /* Open MPI reads the network only in a call that finds nothing complete, and may not report
     * what it read until the next. So it takes two such calls to know that nothing is waiting. */
    for (int empty = 0; empty < 2 && messages->complete < messages->count;) {
        int found;
        MPI_Testsome(messages->count, messages->requests, &found, messages->indices,
                     MPI_STATUSES_IGNORE);
        for (int i = 0; i < found; i++) {
            const Started *started = &messages->started[messages->indices[i]];
            messages->unconfirmed -= started->window_bytes;
            if (started->missing && --*started->missing == 0)
                any_arrived = true;
        }
        messages->complete += found;
        empty = found ? 0 : empty + 1;
        fill_window(messages);
    }
    if (team_messages_are_complete(messages))
        messages->count = messages->complete = messages->queued = messages->dequeued = 0;
    return any_arrived;
}

bool team_messages_are_complete(const TeamMessages *messages) {
    return messages->complete == messages->count;
}
