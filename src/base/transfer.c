#include "base/transfer.h"

#include "base/memory.h"
#include "base/schema.h"
#include "base/text.h"
#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 1 << 18, NANOSECONDS = 1000000000 };

/* A name is any bytes, but JSON holds only text. So each byte travels as its Latin-1 character. */
static json_t *encode_name(const char *name) {
    AUTO_FREE char *text = memory_zeroed(2 * strlen(name) + 1, 1);
    char *end = text;
    for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++) {
        if (*byte >= 0x80)
            *end++ = (char)(0xc0 | *byte >> 6);
        *end++ = (char)(*byte & (*byte >= 0x80 ? 0xbf : 0x7f));
    }
    return json_string(text);
}

/* One that is too long becomes empty, which no file is called. */
static void decode_name(const char *text, char name[PATH_MAX]) {
    size_t length = 0;
    for (; *text && length < PATH_MAX - 1; text++) {
        bool is_pair = (*text & 0x80) && text[1];
        name[length++] = (char)(is_pair ? (text[0] & 3) << 6 | (text[1] & 0x3f) : text[0]);
        text += is_pair;
    }
    name[*text ? 0 : length] = '\0';
}

bool chunk_read(Chunk *chunk, const json_t *message, const char *data) {
    const char *name = json_get_text(message, NAME_OF(Chunk, file));
    if (!name)
        return false;
    *chunk = (Chunk){.data = data,
                     .size = channel_data_size(message),
                     .last = json_get_flag(message, NAME_OF(Chunk, last)),
                     .broken = json_get_flag(message, NAME_OF(Chunk, broken)),
                     .mode = (mode_t)json_get_count(message, NAME_OF(Chunk, mode)),
                     .modified = json_get_count(message, NAME_OF(Chunk, modified))};
    decode_name(name, chunk->file);
    return true;
}

void outbox_add_file(Outbox *outbox, const char *path, const char *label, bool remove_when_sent) {
    LIST_ADD(outbox->queue, (OutboxEntry){.path = text_copy(path),
                                          .label = text_copy(label),
                                          .remove_when_sent = remove_when_sent});
}

void outbox_add_entry(Outbox *outbox, const char *path, const char *label) {
    LIST_ADD(outbox->queue,
             (OutboxEntry){.path = text_copy(path), .label = text_copy(label), .as_is = true});
}

/* Backwards, so that a read-only folder gets its mode after its contents. */
void outbox_add_tree(Outbox *outbox, const char *folder, const json_t *names, const char *prefix) {
    for (size_t i = json_array_size(names); i-- > 0;) {
        const char *name = json_string_value(json_array_get(names, i));
        AUTO_FREE char *path = text_format("%s/%s", folder, name);
        AUTO_FREE char *label = text_format("%s%s", prefix, name);
        outbox_add_entry(outbox, path, label);
    }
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

/* The next bytes of the entry, or -1. */
static ssize_t read_chunk(Outbox *outbox, const OutboxEntry *entry, struct stat *status,
                          char *bytes) {
    if (entry->as_is && lstat(entry->path, status) != 0)
        return -1;
    if (!outbox->current && S_ISDIR(status->st_mode))
        return 0;
    if (!outbox->current && S_ISLNK(status->st_mode))
        return readlink(entry->path, bytes, PATH_MAX);
    if (!outbox->current && !(outbox->current = fopen(entry->path, "rbe")))
        return -1;
    size_t size = fread(bytes, 1, CHUNK, outbox->current);
    return ferror(outbox->current) ? -1 : (ssize_t)size;
}

static bool send_chunk(Outbox *outbox, const OutboxEntry *entry, Channel *channel, Error *error) {
    AUTO_FREE char *bytes = memory_resize(NULL, CHUNK, 1);
    struct stat status = {0};
    ssize_t size = read_chunk(outbox, entry, &status, bytes);
    bool ok = size >= 0 || fail(error, "cannot read %s: %s", entry->path, strerror(errno));
    bool last = size < CHUNK;
    json_t *message = json_pack("{so sb sb}", NAME_OF(Chunk, file), encode_name(entry->label),
                                NAME_OF(Chunk, last), last, NAME_OF(Chunk, broken), !ok);
    json_set_count(message, NAME_OF(Chunk, mode), status.st_mode);
    json_set_count(message, NAME_OF(Chunk, modified),
                   (int64_t)((uint64_t)status.st_mtime * NANOSECONDS + status.st_mtim.tv_nsec));
    channel_send_data(channel, message, bytes, ok ? (size_t)size : 0);
    if (last && outbox->current) {
        fclose(outbox->current);
        outbox->current = NULL;
    }
    if (last && entry->remove_when_sent)
        unlink(entry->path);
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

static bool make_link(const Chunk *chunk, const char *path, Error *error) {
    AUTO_FREE char *target = text_format("%.*s", (int)chunk->size, chunk->data);
    unlink(path);
    return symlink(target, path) == 0 ||
           fail(error, "cannot make the link %s: %s", path, strerror(errno));
}

/* Some file systems, such as FAT, have no modes. The content matters more. */
static void copy_attributes(const Chunk *chunk, const char *path) {
    struct timespec time = {chunk->modified / NANOSECONDS, chunk->modified % NANOSECONDS};
    if (!S_ISLNK(chunk->mode))
        chmod(path, chunk->mode & 0777);
    utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, AT_SYMLINK_NOFOLLOW);
}

bool inbox_take_entry(Inbox *inbox, const Chunk *chunk, const char *root, Error *error) {
    AUTO_FREE char *path = text_format("%s/%s", root, chunk->file);
    if (inbox->failed || chunk->broken)
        return inbox_take(inbox, chunk, path, error);
    bool ok = tree_make_way(root, chunk->file, error) &&
              (text_ends_with(path, "/") ||
               (S_ISLNK(chunk->mode) ? make_link(chunk, path, error)
                                     : inbox_take(inbox, chunk, path, error)));
    if (!ok) {
        inbox->failed = !chunk->last;
        atomic_file_discard(&inbox->file);
    } else if (chunk->last && chunk->mode) {
        copy_attributes(chunk, path);
    }
    return ok;
}

void inbox_free(Inbox *inbox) {
    atomic_file_discard(&inbox->file);
    inbox->failed = false;
}
