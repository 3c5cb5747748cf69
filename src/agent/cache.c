/* Copies of the launcher's files, each at CACHE/FINGERPRINT/NAME. */
#include "agent/state.h"

#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { KEPT_SECONDS = 7 * 24 * 3600 };

/* A power cut can leave a copy short. */
static bool has_size(const char *path, int64_t size) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == size;
}

/* As on a shared file system, or for a package that every node has installed. */
static bool has_original(const AgentRequest *request) {
    if (!has_size(request->original, request->size))
        return false;
    Error unused;
    AUTO_FREE char *fingerprint = transfer_fingerprint(request->original, &unused);
    AUTO_FREE char *wanted = path_folder(request->name);
    return text_equal(fingerprint, wanted);
}

bool cache_offer(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)error;
    AUTO_FREE char *copy = text_format("%s/%s", agent->cache, request->name);
    AUTO_FREE char *folder = path_folder(copy);
    utimes(folder, NULL);
    text_set(&reply->path, has_original(request) ? request->original : copy);
    reply->have = has_size(reply->path, request->size);
    return true;
}

void cache_store(Agent *agent, const Chunk *chunk) {
    AUTO_FREE char *path = text_format("%s/%s", agent->cache, chunk->file);
    Error error;
    if (!inbox_take(&agent->inbox, chunk, path, &error))
        agent->inbox_error = error;
}

bool cache_sync(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)request, (void)reply;
    *error = agent->inbox_error;
    agent->inbox_error.text[0] = '\0';
    return error->text[0] == '\0';
}

void cache_expire(const char *cache) {
    DIR *folder = opendir(cache);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        AUTO_FREE char *path = text_format("%s/%s", cache, entry->d_name);
        struct stat status;
        if (entry->d_name[0] != '.' && lstat(path, &status) == 0 &&
            time(NULL) - status.st_mtime > KEPT_SECONDS)
            folder_remove(path);
    }
    if (folder)
        closedir(folder);
}
