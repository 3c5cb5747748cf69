#include "agent/scratch.h"

#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "protocol/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PREFIX "clusterrun-"

/* Locked for as long as the agent lives. It also tells our folders from a user's of like name, and
 * from those of another node that shares the parent but perhaps not its locks. */
static char *lock_path(const char *folder) {
    return text_format("%s/.agent-lock-%s", folder, machine_name());
}

static void remove_if_abandoned(const char *folder) {
    struct stat status;
    if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return;
    AUTO_FREE char *path = lock_path(folder);
    int lock = open(path, O_RDWR | O_CLOEXEC);
    if (lock < 0)
        return;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        folder_remove(folder);
    close(lock);
}

static void remove_abandoned(const char *parent) {
    DIR *entries = opendir(parent);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        AUTO_FREE char *folder = path_absolute(parent, entry->d_name);
        if (text_starts_with(entry->d_name, PREFIX))
            remove_if_abandoned(folder);
    }
    if (entries)
        closedir(entries);
}

bool scratch_make(Scratch *scratch, const char *parent, Error *error) {
    remove_abandoned(parent);
    AUTO_FREE char *folder = path_absolute(parent, PREFIX "XXXXXX");
    if (!mkdtemp(folder))
        return fail(error, "cannot make the folder %s: %s", folder, strerror(errno));
    /* It gets its name only once it is locked, or another agent could take it for abandoned. */
    AUTO_FREE char *fresh = path_absolute(folder, "fresh"), *lock = lock_path(folder);
    *scratch = (Scratch){text_copy(folder), open(fresh, O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    if (flock(scratch->lock, LOCK_EX) == 0)
        rename(fresh, lock);
    return true;
}

double disk_free_bytes(const char *folder) {
    struct statvfs disk;
    return folder && statvfs(folder, &disk) == 0 ? (double)disk.f_bavail * (double)disk.f_frsize
                                                 : NAN;
}

/* The folder goes on the PATH and holds sockets, so its path must be short, with no colon. */
bool scratch_make_temporary(Scratch *scratch, Error *error) {
    const char *own = getenv("TMPDIR");
    bool usable = own && own[0] == '/' && strlen(own) < 32 && !strchr(own, ':');
    const char *const places[] = {usable ? own : "/tmp", "/tmp", "/var/tmp", "/dev/shm"};
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < LENGTH(places); i++)
            if ((pass > 0 || disk_free_bytes(places[i]) >= LEAST_DISK_FREE) &&
                scratch_make(scratch, places[i], error))
                return true;
    return false;
}

void scratch_remove(Scratch *scratch) {
    if (!scratch->path)
        return;
    folder_remove(scratch->path);
    close(scratch->lock);
    free(scratch->path);
    *scratch = (Scratch){0};
}
