/* Copies of the launcher's files, each at CACHE/FINGERPRINT/NAME. */
#include "agent/state.h"

#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "protocol/folders.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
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

static bool has(const char *cache, const char *name) {
    AUTO_FREE char *path = path_absolute(cache, name);
    return access(path, F_OK) == 0;
}

/* A home can fill up, or be mended, between two logins. */
char *cache_holding(const char *cache, const char *name) {
    if (has(cache, name))
        return text_copy(cache);
    const char *home = getenv("HOME");
    AUTO_FREE char *usual = text_format("%s/" HOME_CACHE "/%s", home ? home : "", machine_name());
    if (has(usual, name))
        return text_copy(usual);
    AUTO_FREE char *parents = text_copy(SPARE_PARENTS);
    for (char *rest = parents, *parent; (parent = strsep(&rest, " "));) {
        AUTO_FREE char *folder = text_format("%s/" SPARE_CACHE "%u", parent, geteuid());
        AUTO_FREE char *spare = path_absolute(folder, machine_name());
        struct stat status;
        if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
            has(spare, name))
            return text_copy(spare);
    }
    return text_copy(cache);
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
