/* Messages over pipes or a socket, never blocking: a JSON line each, followed by raw data if its
 * "bytes" says so. Any thread may send; one receives. */
#pragma once

#include "base/json.h"

#include <poll.h>

typedef struct Channel Channel;

/* Owns the descriptors. They may be the same, and `out` may be -1. */
Channel *channel_open(int in, int out);
void channel_close(Channel *channel);

/* Queues the message, which it takes over. */
void channel_send(Channel *channel, json_t *message);
void channel_send_data(Channel *channel, json_t *message, const void *data, size_t size);
void channel_send_raw(Channel *channel, const void *bytes, size_t size);

/* Has a thread send an empty line every second, however busy the rest of the process is. */
void channel_keep_alive(Channel *channel);

/* Bytes queued and not yet written. */
size_t channel_backlog(Channel *channel);

/* Blocks until they are, for at most `seconds`. */
void channel_drain(Channel *channel, double seconds);

/* Fills in what poll() should wait for; afterwards, channel_pump() moves what it can. */
void channel_watch(Channel *channel, struct pollfd watch[2]);
void channel_pump(Channel *channel);

/* Both of those, for one channel. */
void channel_wait(Channel *channel, double seconds);

/* The next message, which the caller owns, or NULL. Lines that are not JSON objects, such as a
 * login script's, come as {"noise": LINE}. `data`, which may be NULL, is valid until the next pump.
 */
json_t *channel_next(Channel *channel, const char **data);

size_t channel_data_size(const json_t *message);

/* For a program's plain output. Valid until the next call; a very long line comes in parts. */
const char *channel_next_line(Channel *channel);

/* Whether the other end has closed. Messages may still be waiting. */
bool channel_ended(const Channel *channel);

/* Seconds since anything arrived, leaving out time when we were not pumping ourselves. */
double channel_silence(const Channel *channel);
