/* Copies of the launcher's files, each at CACHE/FINGERPRINT/NAME. */
#include "agent/state.h"

#include "base/fingerprint.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "protocol/folders.h"
#include "result/manifest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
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
static bool has_original(const Offer *offer) {
    if (!has_size(offer->original, offer->size))
        return false;
    Error unused;
    AUTO_FREE char *fingerprint = fingerprint_of(offer->original, &unused);
    AUTO_FREE char *wanted = path_folder(offer->name);
    return text_equal(fingerprint, wanted);
}

/* Its week starts afresh. Not every time, since each is a write to the disk. */
static void note_use(const char *copy) {
    AUTO_FREE char *folder = path_folder(copy);
    struct stat status;
    if (stat(folder, &status) == 0 && llabs(time(NULL) - status.st_mtime) > 600)
        utimes(folder, NULL);
}

static Offer *add_copy(Offers *offers, const Offer *offer) {
    LIST_ADD(*offers, (Offer){0});
    schema_copy(&offer_schema, &offers->items[offers->count - 1], offer);
    return &offers->items[offers->count - 1];
}

bool cache_offer(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)error;
    FOR_EACH (offer, request->offers) {
        Offer *answer = add_copy(&reply->offers, offer);
        AUTO_FREE char *copy = text_format("%s/%s", agent->cache, offer->name);
        note_use(copy);
        text_set(&answer->path, has_original(offer) ? offer->original : copy);
        answer->have = has_size(answer->path, offer->size);
    }
    return true;
}

bool cache_check(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    (void)agent;
    bool ok = true;
    FOR_EACH (offer, request->offers) {
        bool is_copy = !text_equal(offer->path, offer->original);
        if (is_copy)
            note_use(offer->path);
        if (is_copy ? access(offer->path, R_OK) == 0 : has_original(offer))
            continue;
        add_copy(&reply->changed, offer);
        if (!offer->may_change)
            ok = fail(error,
                      "%s has changed or gone since the job began, so the job stops here; --resume "
                      "goes on, and gives this node a copy of the original",
                      offer->path);
    }
    return ok;
}

/* A file that changed on its way here must not pass for what it was. */
static bool name_by_content(const char *cache, Offer *offer, Error *error) {
    AUTO_FREE char *fingerprint = fingerprint_of(offer->path, error);
    if (!fingerprint)
        return false;
    AUTO_FREE char *name = text_format("%s/%s", fingerprint, path_name(offer->name));
    AUTO_FREE char *path = text_format("%s/%s", cache, name), *folder = path_folder(path);
    if (!folder_make(folder, error))
        return false;
    if (rename(offer->path, path) != 0)
        return fail(error, "cannot write %s: %s", path, strerror(errno));
    text_set(&offer->name, name);
    text_set(&offer->path, path);
    offer->have = true;
    return true;
}

bool cache_sync(Agent *agent, const AgentRequest *request, Reply *reply, Error *error) {
    *error = agent->inbox_error;
    agent->inbox_error.text[0] = '\0';
    bool ok = error->text[0] == '\0';
    FOR_EACH (offer, request->offers)
        ok = ok && name_by_content(agent->cache, add_copy(&reply->offers, offer), error);
    return ok;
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

int cache_hold(const char *cache) {
    int hold = open(cache, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(hold, LOCK_SH);
    return hold;
}

bool cache_is_ours_alone(int hold) {
    return flock(hold, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void cache_expire(const char *cache) {
    DIR *folder = opendir(cache);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        AUTO_FREE char *path = text_format("%s/%s", cache, entry->d_name);
        struct stat status;
        if (entry->d_name[0] == '.')
            atomic_file_remove_if_abandoned(path);
        if (entry->d_name[0] == '.' || manifest_protects(path) || lstat(path, &status) != 0)
            continue;
        if (time(NULL) - status.st_mtime > KEPT_SECONDS)
            folder_remove(path);
        else
            atomic_file_remove_abandoned(path, "");
    }
    if (folder)
        closedir(folder);
}
