#include "base/transfer.h"

#include "base/memory.h"
#include "base/schema.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK = 1 << 18 };

bool chunk_read(Chunk *chunk, const json_t *message, const char *data) {
    *chunk = (Chunk){.file = json_get_text(message, NAME_OF(Chunk, file)),
                     .data = data,
                     .size = channel_data_size(message),
                     .last = json_get_flag(message, NAME_OF(Chunk, last)),
                     .broken = json_get_flag(message, NAME_OF(Chunk, broken))};
    return chunk->file != NULL;
}

void outbox_add_file(Outbox *outbox, const char *path, const char *label, bool remove_when_sent) {
    LIST_ADD(outbox->queue,
             (OutboxEntry){NULL, text_copy(path), text_copy(label), remove_when_sent});
}

void outbox_add_message(Outbox *outbox, json_t *message) {
    LIST_ADD(outbox->queue, (OutboxEntry){.message = message});
}

static void drop_next(Outbox *outbox) {
    OutboxEntry *entry = &outbox->queue.items[outbox->next++];
    json_decref(entry->message);
    free(entry->path);
    free(entry->label);
    if (outbox->next == outbox->queue.count)
        outbox->next = outbox->queue.count = 0;
}

static bool send_chunk(Outbox *outbox, const OutboxEntry *entry, Channel *channel, Error *error) {
    const char *path = entry->path;
    FILE *file = outbox->current ? outbox->current : fopen(path, "rbe");
    AUTO_FREE char *chunk = memory_resize(NULL, CHUNK, 1);
    size_t size = file ? fread(chunk, 1, CHUNK, file) : 0;
    bool ok = (file && !ferror(file)) || fail(error, "cannot read %s: %s", path, strerror(errno));
    bool last = !ok || size < CHUNK;
    channel_send_data(channel,
                      json_pack("{so sb sb}", NAME_OF(Chunk, file), json_text(entry->label),
                                NAME_OF(Chunk, last), last, NAME_OF(Chunk, broken), !ok),
                      chunk, size);
    outbox->current = last ? NULL : file;
    if (last && file)
        fclose(file);
    if (last && entry->remove_when_sent)
        unlink(path);
    return ok;
}

bool outbox_pump(Outbox *outbox, Channel *channel, Error *error) {
    bool ok = true;
    while (ok && !outbox_is_empty(outbox) && channel_backlog(channel) < CHUNK) {
        const OutboxEntry *entry = &outbox->queue.items[outbox->next];
        if (entry->message)
            channel_send(channel, json_incref(entry->message));
        else
            ok = send_chunk(outbox, entry, channel, error);
        if (!outbox->current)
            drop_next(outbox);
    }
    return ok;
}

bool outbox_is_empty(const Outbox *outbox) {
    return outbox->queue.count == 0;
}

void outbox_free(Outbox *outbox) {
    if (outbox->current)
        fclose(outbox->current);
    while (!outbox_is_empty(outbox))
        drop_next(outbox);
    free(outbox->queue.items);
    *outbox = (Outbox){0};
}

bool inbox_take(Inbox *inbox, const Chunk *chunk, const char *path, Error *error) {
    bool last = chunk->last, ok = true;
    if (!inbox->failed && !chunk->broken) {
        AUTO_FREE char *folder = path_folder(path);
        ok = (inbox->file.stream ||
              (folder_make(folder, error) && atomic_file_open(&inbox->file, path, error))) &&
             (fwrite(chunk->data, 1, chunk->size, inbox->file.stream) == chunk->size ||
              fail(error, "cannot write %s: %s", path, strerror(errno))) &&
             (!last || atomic_file_commit(&inbox->file, error));
    }
    inbox->failed = !last && (inbox->failed || !ok);
    if (last || !ok)
        atomic_file_discard(&inbox->file);
    return ok;
}

void inbox_free(Inbox *inbox) {
    atomic_file_discard(&inbox->file);
}

/* Every step is one-to-one in both the state and the word, so no change to one word can go unseen.
 * It guards against accidents only: the copies are in a folder of the user's own. */
char *transfer_fingerprint(const char *path, Error *error) {
    FILE *file = fopen(path, "rbe");
    AUTO_FREE uint64_t *words = memory_zeroed(CHUNK / 8 + 1, 8);
    uint64_t hash = 0, total = 0;
    for (size_t size; file && (size = fread(words, 1, CHUNK, file)) > 0; total += size) {
        memset((char *)words + size, 0, 8);
        for (size_t i = 0; i < (size + 7) / 8; i++) {
            hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15u;
            hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9u;
            hash ^= hash >> 29;
        }
    }
    bool ok = (file && !ferror(file)) || fail(error, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return ok ? text_format("%016" PRIx64 "-%" PRIu64, hash, total) : NULL;
}
