#include "workloads/nbody/exchange.h"

#include "base/memory.h"
#include "workloads/mpi/team_messages.h"

#include <stdlib.h>
#include <string.h>

typedef enum { POSITIONS, SUMS } Contents;

/* Where a child's sums arrive. */
typedef struct Inbox {
    char *sums;
    int missing;        /* pieces */
    struct Inbox *next; /* of the same chunk */
} Inbox;

typedef struct {
    Inbox *first;   /* which collects the total; NULL without children */
    Inbox *awaited; /* the next to be added */
    int missing;    /* pieces of the positions; 1 until the own ones are filled in */
    bool is_forwarded, is_computed, is_summed;
} ChunkState;

struct Exchange {
    const NbodyPlan *plan;
    const Schedule *schedule;
    char *positions, *sums, *inbox_memory;
    TeamMessages *messages;
    ChunkState *chunks;
    Inbox *inboxes;             /* one for each child */
    int own_unsummed, unsummed; /* chunks */
};

static size_t size_of(const Exchange *exchange, int chunk) {
    return nbody_sums_size(exchange->plan,
                           range_length(exchange->schedule->chunks.items[chunk].tiles));
}

static char *place_in(const Exchange *exchange, char *array, int chunk) {
    return array +
           nbody_sums_size(exchange->plan, exchange->schedule->chunks.items[chunk].tiles.begin);
}

Exchange *exchange_create(const NbodyPlan *plan, const Schedule *schedule, void *positions,
                          void *sums, Error *error) {
    const int chunks = schedule->chunks.count, children = schedule->children.count;
    Exchange *exchange = memory_zeroed(1, sizeof *exchange);
    *exchange = (Exchange){.plan = plan,
                           .schedule = schedule,
                           .positions = positions,
                           .sums = sums,
                           .messages = team_messages_create(2 * (chunks + children)),
                           .chunks = memory_zeroed((size_t)chunks, sizeof(ChunkState)),
                           .inboxes = memory_zeroed((size_t)children, sizeof(Inbox))};
    size_t size = 0;
    FOR_EACH (child, schedule->children)
        size += size_of(exchange, child->chunk);
    if (!(exchange->inbox_memory = memory_for_data(size, 1, error))) {
        exchange_destroy(exchange);
        return NULL;
    }
    for (int i = children - 1; i >= 0; i--) {
        const int chunk = schedule->children.items[i].chunk;
        size -= size_of(exchange, chunk);
        exchange->inboxes[i] =
            (Inbox){.sums = exchange->inbox_memory + size, .next = exchange->chunks[chunk].first};
        exchange->chunks[chunk].first = &exchange->inboxes[i];
    }
    return exchange;
}

void exchange_destroy(Exchange *exchange) {
    if (!exchange)
        return;
    team_messages_destroy(exchange->messages);
    free(exchange->chunks);
    free(exchange->inboxes);
    free(exchange->inbox_memory);
    free(exchange);
}

static TeamMessage message(const Exchange *exchange, int chunk, Contents contents, Peer peer,
                           void *bytes) {
    const int number = exchange->schedule->chunks.items[chunk].number;
    return (TeamMessage){peer.rank, 2 * number + (int)contents, peer.is_remote, bytes,
                         size_of(exchange, chunk)};
}

static TeamMessage positions_message(const Exchange *exchange, int chunk, Peer peer) {
    return message(exchange, chunk, POSITIONS, peer,
                   place_in(exchange, exchange->positions, chunk));
}

void exchange_begin(Exchange *exchange) {
    const Schedule *schedule = exchange->schedule;
    exchange->unsummed = schedule->chunks.count;
    for (int i = 0; i < schedule->chunks.count; i++) {
        const Peer parent = schedule->chunks.items[i].parent;
        ChunkState *state = &exchange->chunks[i];
        *state = (ChunkState){.first = state->first, .awaited = state->first, .missing = 1};
        if (parent.rank == NONE)
            exchange->own_unsummed++;
        else
            team_messages_receive(exchange->messages, positions_message(exchange, i, parent),
                                  &state->missing);
    }
    for (int i = 0; i < schedule->children.count; i++) {
        const Child *child = &schedule->children.items[i];
        Inbox *inbox = &exchange->inboxes[i];
        team_messages_receive(exchange->messages,
                              message(exchange, child->chunk, SUMS, child->peer, inbox->sums),
                              &inbox->missing);
    }
}

static void forward_positions(Exchange *exchange) {
    FOR_EACH (child, exchange->schedule->children) {
        const ChunkState *state = &exchange->chunks[child->chunk];
        if (!state->missing && !state->is_forwarded)
            team_messages_send(exchange->messages,
                               positions_message(exchange, child->chunk, child->peer));
    }
    for (int i = 0; i < exchange->schedule->chunks.count; i++)
        exchange->chunks[i].is_forwarded = !exchange->chunks[i].missing;
}

static void add_floats(void *into, const void *from, size_t size) {
#pragma omp simd
    for (size_t i = 0; i < size / sizeof(float); i++)
        ((float *)into)[i] += ((const float *)from)[i];
}

static void add_doubles(void *into, const void *from, size_t size) {
#pragma omp simd
    for (size_t i = 0; i < size / sizeof(double); i++)
        ((double *)into)[i] += ((const double *)from)[i];
}

/* Adds up what has arrived for a chunk, and passes on a finished total. The adding is done in an
 * inbox, as the caller's arrays may be pinned memory, which an older Jetson's CPU does not cache.
 */
static void collect_sums(Exchange *exchange, int index) {
    const Chunk *chunk = &exchange->schedule->chunks.items[index];
    ChunkState *state = &exchange->chunks[index];
    void (*add)(void *, const void *, size_t) = exchange->plan->single ? add_floats : add_doubles;
    const size_t size = size_of(exchange, index);
    char *sums = place_in(exchange, exchange->sums, index);
    for (; state->awaited && !state->awaited->missing; state->awaited = state->awaited->next)
        if (state->awaited != state->first)
            add(state->first->sums, state->awaited->sums, size);
    if (state->awaited || !state->is_computed || state->is_summed)
        return;
    state->is_summed = true;
    exchange->unsummed--;
    if (chunk->parent.rank == NONE) {
        exchange->own_unsummed--;
        if (state->first)
            memcpy(sums, state->first->sums, size);
        return;
    }
    if (state->first)
        add(state->first->sums, sums, size);
    team_messages_send(exchange->messages, message(exchange, index, SUMS, chunk->parent,
                                                   state->first ? state->first->sums : sums));
}

static void pass_on(Exchange *exchange) {
    forward_positions(exchange);
    for (int i = 0; i < exchange->schedule->chunks.count; i++)
        collect_sums(exchange, i);
}

void exchange_send_positions(Exchange *exchange) {
    for (int i = 0; i < exchange->schedule->chunks.count; i++)
        if (exchange->schedule->chunks.items[i].parent.rank == NONE)
            exchange->chunks[i].missing = 0, exchange->chunks[i].is_computed = true;
    pass_on(exchange);
}

void exchange_send_sums(Exchange *exchange, int chunk) {
    exchange->chunks[chunk].is_computed = true;
    collect_sums(exchange, chunk);
}

void exchange_poll(Exchange *exchange) {
    if (team_messages_poll(exchange->messages))
        pass_on(exchange);
}

bool exchange_has_positions(const Exchange *exchange, int chunk) {
    return !exchange->chunks[chunk].missing;
}

bool exchange_has_sums(const Exchange *exchange) {
    return exchange->own_unsummed == 0;
}

bool exchange_is_complete(const Exchange *exchange) {
    return exchange->unsummed == 0 && team_messages_are_complete(exchange->messages);
}
