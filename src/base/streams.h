/* Several byte streams over one channel, each joined to a socket at either end. A stream that is
 * not being read holds up no other, and memory stays bounded. */
#pragma once

#include "base/channel.h"
#include "base/error.h"
#include "base/list.h"

typedef struct {
    int id, socket;
    Channel *writer;    /* owns the socket */
    int64_t in_transit; /* bytes that we sent, and the other end has not confirmed */
    int64_t to_confirm;
    bool is_closing; /* the other end has closed */
} Stream;

/* Starts as {0}. */
typedef LIST(Stream) Streams;

/* Returns the socket for the stream's user, or -1. Closing that closes the one at the other end. */
int streams_add(Streams *streams, int id, Error *error);

/* False if the message from channel_next() is of another kind. */
bool streams_take(Streams *streams, const json_t *message, const char *data);

/* Fills in one entry for each stream; after poll(), streams_pump() moves what it can. */
void streams_watch(const Streams *streams, Channel *carrier, struct pollfd *watch);
void streams_pump(Streams *streams, Channel *carrier);

void streams_free(Streams *streams);
