#include "node/claims.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "job-"

enum { MOST_BYTES = 1 << 16, LOCK_WAIT_SECONDS = 2 };

static const Field fields[] = {{FIELD(Claim, user)},
                               {FIELD(Claim, name)},
                               {FIELD(Claim, from)},
                               {FIELD(Claim, cpus)},
                               {TEXTS(Claim, gpus)},
                               {FIELD(Claim, job), .if_unset = LEFT_OUT},
                               {0}};
const Schema claim_schema = {sizeof(Claim), .fields = fields};

Label claim_gpu_name(const char *uuid, const char *pci, int index) {
    Label name;
    if ((uuid && *uuid) || (pci && *pci))
        snprintf(name.text, sizeof name.text, "%s", uuid && *uuid ? uuid : pci);
    else
        snprintf(name.text, sizeof name.text, "%d", index);
    return name;
}

static bool holds_any_of(const Claim *claim, hwloc_const_bitmap_t cpus) {
    hwloc_bitmap_t held = cpus_from_text(claim->cpus);
    bool does = hwloc_bitmap_intersects(held, cpus);
    hwloc_bitmap_free(held);
    return does;
}

bool claims_overlap(const Claim *a, const Claim *b) {
    hwloc_bitmap_t cpus = cpus_from_text(b->cpus);
    bool overlap = holds_any_of(a, cpus);
    hwloc_bitmap_free(cpus);
    for (size_t i = 0; i < json_array_size(b->gpus); i++)
        overlap = overlap || json_includes(a->gpus, json_string_value(json_array_get(b->gpus, i)));
    return overlap;
}

void claims_mark(Claims claims, Node *node) {
    FOR_EACH (core, node->topology)
        core->holders = 0;
    FOR_EACH (gpu, node->gpus)
        gpu->holders = 0;
    claims_add_marks(claims, 1, node);
}

void claims_add_marks(Claims claims, int weight, Node *node) {
    FOR_EACH (claim, claims) {
        hwloc_bitmap_t held = cpus_from_text(claim->cpus);
        FOR_EACH (core, node->topology)
            core->holders += weight * hwloc_bitmap_intersects(held, core->cpus);
        hwloc_bitmap_free(held);
    }
    FOR_EACH (gpu, node->gpus) {
        int index = gpu->info.api == GPU_OPENCL ? gpu->opencl_index : (int)(gpu - node->gpus.items);
        FOR_EACH (claim, claims)
            gpu->holders +=
                weight * json_includes(claim->gpus,
                                       claim_gpu_name(gpu->info.uuid, gpu->info.pci, index).text);
    }
}

/* Not in /dev/shm, where systemd removes a user's files at logout. */
static const char *folder_of_claims(void) {
    const char *chosen = getenv("CLUSTERRUN_LOCKS");
    struct stat status;
    if (chosen && *chosen)
        return chosen;
    return stat("/run/lock", &status) == 0 && (status.st_mode & S_IWOTH) ? "/run/lock/clusterrun"
                                                                         : "/tmp/.clusterrun-locks";
}

/* Anybody may have put a link there, and we remove files in it. */
static DIR *open_folder(const char *folder) {
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (fd >= 0 && !entries)
        close(fd);
    return entries;
}

/* A job locks the folder while it reads and writes claims, and the last to leave removes it. The
 * wait is limited, since a job may have been suspended while it held the lock. */
static DIR *open_locked(const char *folder) {
    for (double end = clock_now() + LOCK_WAIT_SECONDS;; clock_sleep(0.002)) {
        mode_t ours = umask(0);
        bool exists = mkdir(folder, 01777) == 0 || errno == EEXIST, is_late = clock_now() > end;
        umask(ours);
        DIR *entries = open_folder(folder);
        if (is_late || (!entries && (!exists || errno != ENOENT)))
            return entries;
        if (!entries)
            continue;
        struct stat status;
        if ((flock(dirfd(entries), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
            fstat(dirfd(entries), &status) == 0 && status.st_nlink > 0)
            return entries;
        closedir(entries);
    }
}

static void remove_own(ClaimFile *own) {
    if (!own->path)
        return;
    unlink(own->path);
    close(own->lock);
    free(own->path);
    *own = (ClaimFile){0};
}

/* Anybody may have put anything there. */
static void read_claim(int folder, const char *name, const char *own_job, Claims *claims) {
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    AUTO_FREE char *text = memory_zeroed(MOST_BYTES + 1, 1);
    if (flock(fd, LOCK_SH | LOCK_NB) == 0) {
        unlinkat(folder, name, 0); /* its agent was killed; only that user's jobs may do this */
    } else if (read(fd, text, MOST_BYTES) > 0) {
        json_auto_t *json = json_loads(text, 0, NULL);
        Claim claim = {0};
        Error unused;
        if (json && schema_load(&claim_schema, &claim, json, &unused) && claim.user && claim.name &&
            claim.cpus && !(own_job && text_equal(claim.job, own_job)))
            LIST_ADD(*claims, claim);
        else
            schema_free(&claim_schema, &claim);
    }
    close(fd);
}

static void write_claim(ClaimFile *own, const char *folder, Claim claim) {
    claim.user = machine_user();
    json_auto_t *json = schema_save(&claim_schema, &claim);
    AUTO_FREE char *text = json_dumps(json, JSON_COMPACT),
                   *path = path_absolute(folder, PREFIX "XXXXXX");
    int lock = mkostemp(path, O_CLOEXEC);
    if (lock < 0)
        return;
    *own = (ClaimFile){text_copy(path), lock};
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 || write(lock, text, strlen(text)) < 0 ||
        fchmod(lock, 0644) != 0)
        remove_own(own);
}

bool claims_take(ClaimFile *own, const Claim *wanted, bool insists, Claims *others) {
    remove_own(own);
    const char *folder = folder_of_claims();
    DIR *entries = open_locked(folder);
    if (!entries)
        return true;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (text_starts_with(entry->d_name, PREFIX))
            read_claim(dirfd(entries), entry->d_name, wanted->job, others);
    bool is_free = true;
    FOR_EACH (other, *others)
        is_free = is_free && !(wanted->cpus && claims_overlap(other, wanted));
    if (wanted->cpus && (is_free || insists))
        write_claim(own, folder, *wanted);
    rmdir(folder);
    closedir(entries);
    return is_free || insists;
}

void claims_release(ClaimFile *own) {
    Claims others = {0};
    if (own->path)
        claims_take(own, &(Claim){0}, false, &others);
    LIST_FREE(claim_schema, others);
}
