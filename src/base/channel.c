#include "base/channel.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16, LONGEST_MESSAGE = 64 << 20, LONGEST_LINE = 4096 };

typedef struct {
    char *bytes;
    size_t start, end, room;
} Buffer;

struct Channel {
    int in, out;
    Buffer received, queued;
    bool ended;
    double pumped_at, silence;
    char line[LONGEST_LINE + 1];
    Channel *next_kept_alive;
};

/* Guards every channel's queue, and the list. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Channel *kept_alive;

static size_t held(const Buffer *buffer) {
    return buffer->end - buffer->start;
}

static char *make_room(Buffer *buffer, size_t size) {
    if (buffer->start > 0 && buffer->start >= held(buffer)) {
        memmove(buffer->bytes, buffer->bytes + buffer->start, held(buffer));
        buffer->end -= buffer->start;
        buffer->start = 0;
    }
    if (buffer->end + size >= buffer->room) {
        buffer->room = 2 * (buffer->end + size) + 1;
        buffer->bytes = memory_resize(buffer->bytes, buffer->room, 1);
    }
    return buffer->bytes + buffer->end;
}

static void enqueue(Channel *channel, const void *bytes, size_t size) {
    memcpy(make_room(&channel->queued, size), bytes, size);
    channel->queued.end += size;
}

static void flush(Channel *channel) {
    Buffer *queued = &channel->queued;
    while (held(queued) > 0) {
        ssize_t written = write(channel->out, queued->bytes + queued->start, held(queued));
        if (written < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        queued->start += written < 0 ? held(queued) : (size_t)written; /* nobody is listening */
    }
}

Channel *channel_open(int in, int out) {
    Channel *channel = memory_zeroed(1, sizeof *channel);
    channel->in = in;
    channel->out = out;
    channel->pumped_at = clock_now();
    make_room(&channel->received, 0);
    fcntl(in, F_SETFL, O_NONBLOCK);
    fcntl(out, F_SETFL, O_NONBLOCK);
    return channel;
}

void channel_close(Channel *channel) {
    if (!channel)
        return;
    pthread_mutex_lock(&lock);
    Channel **link = &kept_alive;
    while (*link && *link != channel)
        link = &(*link)->next_kept_alive;
    if (*link)
        *link = channel->next_kept_alive;
    pthread_mutex_unlock(&lock);
    close(channel->in);
    if (channel->out >= 0 && channel->out != channel->in)
        close(channel->out);
    free(channel->received.bytes);
    free(channel->queued.bytes);
    free(channel);
}

void channel_send_raw(Channel *channel, const void *bytes, size_t size) {
    pthread_mutex_lock(&lock);
    enqueue(channel, bytes, size);
    flush(channel);
    pthread_mutex_unlock(&lock);
}

void channel_send_data(Channel *channel, json_t *message, const void *data, size_t size) {
    if (size > 0)
        json_set_count(message, "bytes", (int64_t)size);
    AUTO_FREE char *line = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    pthread_mutex_lock(&lock);
    enqueue(channel, line, strlen(line));
    enqueue(channel, "\n", 1);
    if (size > 0) {
        enqueue(channel, data, size);
        enqueue(channel, "\n", 1); /* srun holds output back until a line ends */
    }
    flush(channel);
    pthread_mutex_unlock(&lock);
}

void channel_send(Channel *channel, json_t *message) {
    channel_send_data(channel, message, NULL, 0);
}

static void *send_keep_alives(void *unused) {
    for (;;) {
        clock_sleep(1);
        pthread_mutex_lock(&lock);
        for (Channel *channel = kept_alive; channel; channel = channel->next_kept_alive) {
            enqueue(channel, "\n", 1);
            flush(channel);
        }
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

void channel_keep_alive(Channel *channel) {
    static bool started;
    pthread_t thread;
    pthread_mutex_lock(&lock);
    channel->next_kept_alive = kept_alive;
    kept_alive = channel;
    if (!started && pthread_create(&thread, NULL, send_keep_alives, NULL) == 0)
        started = pthread_detach(thread) == 0;
    pthread_mutex_unlock(&lock);
}

size_t channel_backlog(Channel *channel) {
    pthread_mutex_lock(&lock);
    size_t backlog = held(&channel->queued);
    pthread_mutex_unlock(&lock);
    return backlog;
}

void channel_watch(Channel *channel, struct pollfd watch[2]) {
    watch[0] =
        (struct pollfd){.fd = channel && !channel->ended ? channel->in : -1, .events = POLLIN};
    watch[1] = (struct pollfd){.fd = channel && channel_backlog(channel) ? channel->out : -1,
                               .events = POLLOUT};
}

void channel_pump(Channel *channel) {
    channel_send_raw(channel, "", 0);
    double now = clock_now();
    channel->silence += fmin(now - channel->pumped_at, 1);
    channel->pumped_at = now;
    for (int round = 0; round < 16 && !channel->ended; round++) {
        ssize_t size = read(channel->in, make_room(&channel->received, READ_SIZE), READ_SIZE);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        channel->ended = size <= 0;
        channel->received.end += size > 0 ? (size_t)size : 0;
        channel->silence = 0;
    }
}

void channel_wait(Channel *channel, double seconds) {
    struct pollfd watch[2];
    channel_watch(channel, watch);
    poll(watch, 2, (int)(1000 * seconds));
    channel_pump(channel);
}

void channel_drain(Channel *channel, double seconds) {
    for (double end = clock_now() + seconds; channel_backlog(channel) && clock_now() < end;) {
        poll(&(struct pollfd){.fd = channel->out, .events = POLLOUT}, 1, 100);
        channel_send_raw(channel, "", 0);
    }
}

size_t channel_data_size(const json_t *message) {
    return (size_t)json_get_count(message, "bytes");
}

const char *channel_next_line(Channel *channel) {
    Buffer *received = &channel->received;
    const char *start = received->bytes + received->start;
    size_t length = held(received) < LONGEST_LINE ? held(received) : LONGEST_LINE;
    const char *newline = memchr(start, '\n', length);
    if (!newline && length < LONGEST_LINE && !(channel->ended && length > 0))
        return NULL;
    length = newline ? (size_t)(newline - start) : length;
    received->start += length + (newline != NULL);
    char *end = channel->line;
    for (size_t i = 0; i < length; i++)
        if (start[i] != '\0' && start[i] != '\r')
            *end++ = start[i];
    *end = '\0';
    return channel->line;
}

json_t *channel_next(Channel *channel, const char **data) {
    Buffer *received = &channel->received;
    while (held(received) > 0 && received->bytes[received->start] == '\n')
        received->start++;
    const char *start = received->bytes + received->start;
    const char *newline = memchr(start, '\n', held(received));
    if (!newline && held(received) < LONGEST_MESSAGE)
        return NULL;
    json_auto_t *message =
        newline && *start == '{' ? json_loadb(start, (size_t)(newline - start), 0, NULL) : NULL;
    int64_t size = json_get_count(message, "bytes");
    if (!message || size < 0 || size > LONGEST_MESSAGE)
        return json_pack("{so}", "noise", json_text(channel_next_line(channel)));
    size_t whole = (size_t)(newline + 1 - start + size);
    if (whole > held(received))
        return NULL;
    received->start += whole;
    if (data)
        *data = newline + 1;
    return json_incref(message);
}

bool channel_ended(const Channel *channel) {
    return channel->ended;
}

double channel_silence(const Channel *channel) {
    return channel->silence;
}
