/* The messages are {"stream": ID} with data, with "taken": BYTES, or with "end". */
#include "base/streams.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 15, WINDOW_BYTES = 1 << 20, MOST_BACKLOG = 1 << 16 };

int streams_add(Streams *streams, int id, Error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, "cannot make a socket: %s", strerror(errno));
        return -1;
    }
    LIST_ADD(*streams,
             (Stream){.id = id, .socket = ends[0], .writer = channel_open(ends[0], ends[0])});
    return ends[1];
}

bool streams_take(Streams *streams, const json_t *message, const char *data) {
    if (!json_has(message, "stream"))
        return false;
    size_t size = channel_data_size(message);
    FOR_EACH (stream, *streams) {
        if (stream->id != json_get_count(message, "stream"))
            continue;
        channel_send_raw(stream->writer, data, size);
        stream->to_confirm += (int64_t)size;
        stream->in_transit -= json_get_count(message, "taken");
        stream->is_closing = stream->is_closing || json_has(message, "end");
    }
    return true;
}

static bool may_send(const Stream *stream, bool carrier_has_room) {
    return carrier_has_room && stream->in_transit < WINDOW_BYTES && !stream->is_closing;
}

void streams_watch(const Streams *streams, Channel *carrier, struct pollfd *watch) {
    FOR_EACH (stream, *streams) {
        int events = (may_send(stream, channel_backlog(carrier) < MOST_BACKLOG) ? POLLIN : 0) |
                     (channel_backlog(stream->writer) ? POLLOUT : 0);
        *watch++ = (struct pollfd){.fd = events ? stream->socket : -1, .events = (short)events};
    }
}

/* False once it has closed. */
static bool pump_one(Stream *stream, Channel *carrier, bool carrier_has_room) {
    channel_send_raw(stream->writer, "", 0);
    int64_t backlog = (int64_t)channel_backlog(stream->writer);
    if (stream->to_confirm - backlog >= WINDOW_BYTES / 8) {
        channel_send(carrier, json_pack("{si sI}", "stream", stream->id, "taken",
                                        (json_int_t)(stream->to_confirm - backlog)));
        stream->to_confirm = backlog;
    }
    if (!may_send(stream, carrier_has_room))
        return !stream->is_closing || backlog > 0;
    char piece[PIECE_BYTES];
    ssize_t size = read(stream->socket, piece, sizeof piece);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return true;
    if (size <= 0) {
        channel_send(carrier, json_pack("{si sb}", "stream", stream->id, "end", true));
        return false;
    }
    channel_send_data(carrier, json_pack("{si}", "stream", stream->id), piece, (size_t)size);
    stream->in_transit += size;
    return true;
}

void streams_pump(Streams *streams, Channel *carrier) {
    bool has_room = channel_backlog(carrier) < MOST_BACKLOG; /* then each gets its turn */
    for (int i = streams->count - 1; i >= 0; i--) {
        if (pump_one(&streams->items[i], carrier, has_room))
            continue;
        channel_close(streams->items[i].writer);
        streams->items[i] = streams->items[--streams->count];
    }
}

void streams_free(Streams *streams) {
    FOR_EACH (stream, *streams)
        channel_close(stream->writer);
    free(streams->items);
    *streams = (Streams){0};
}
