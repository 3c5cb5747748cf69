/* Files over a channel, in bounded memory: messages {"file": LABEL}, the last with "last". */
#pragma once

#include "base/channel.h"
#include "base/file.h"
#include "base/list.h"

#include <limits.h>

/* A message, or else a file. */
typedef struct {
    json_t *message;
    char *path, *label;
    bool remove_when_sent;
    bool as_is; /* see outbox_add_entry() */
} OutboxEntry;

/* Both start as {0}. */
typedef struct {
    LIST(OutboxEntry) queue;
    int next; /* the entries before it have been sent */
    FILE *current;
} Outbox;

typedef struct {
    AtomicFile file;
    bool failed;
} Inbox;

/* One such message. */
typedef struct {
    char file[PATH_MAX];
    const char *data; /* borrowed; of a link, its target */
    size_t size;
    bool last, broken;
    mode_t mode;      /* with the kind of entry; 0 unless it was sent as it is */
    int64_t modified; /* likewise, in nanoseconds */
} Chunk;

/* False if the message from channel_next() is of another kind. */
bool chunk_read(Chunk *chunk, const json_t *message, const char *data);

void outbox_add_file(Outbox *outbox, const char *path, const char *label, bool remove_when_sent);

/* A file, link or empty folder as it is, with its mode and time: for inbox_take_entry(). */
void outbox_add_entry(Outbox *outbox, const char *path, const char *label);

/* The entries of `folder` that tree_list() named, each labelled PREFIX + NAME. */
void outbox_add_tree(Outbox *outbox, const char *folder, const json_t *names, const char *prefix);

/* Sent once the files before it have been. Takes the message over. */
void outbox_add_message(Outbox *outbox, json_t *message);

/* Sends as much as the channel has room for. A file that cannot be read is dropped, with false. */
bool outbox_pump(Outbox *outbox, Channel *channel, Error *error);
bool outbox_is_empty(const Outbox *outbox);
void outbox_free(Outbox *outbox);

/* Takes one chunk, for the file at `path`, which appears whole with the last. After a
 * failure, the rest of that file is passed over. */
bool inbox_take(Inbox *inbox, const Chunk *chunk, const char *path, Error *error);

/* The same for an entry, which goes below `root` by its label, and never outside. */
bool inbox_take_entry(Inbox *inbox, const Chunk *chunk, const char *root, Error *error);
void inbox_free(Inbox *inbox);
