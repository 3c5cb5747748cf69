/* Fits a run into this node's ulimits and /dev/shm. The needs were measured with Open MPI 4.1. */
#include "agent/state.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* A rank's segment is 4 MiB up to Open MPI 4, and 16 MiB from 5. */
#define SEGMENT_BYTES ((rlim_t)17 << 20)

typedef struct {
    int resource;
    char option;      /* of ulimit */
    const char *item; /* in limits.conf */
    const char *what;
    rlim_t unit;  /* bytes in ulimit's unit, or 1 */
    rlim_t least; /* nothing starts with less */
    rlim_t ample;
} Need;

/* Linux counts all the user's threads against the limit on processes. */
static rlim_t threads_in_use(void) {
    int count;
    AUTO_FREE ProcessInfo *all = process_list(&count);
    rlim_t threads = 0;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = text_format("/proc/%d/task", (int)all[i].pid);
        struct stat tasks;
        if (stat(path, &tasks) == 0 && tasks.st_uid == getuid() && tasks.st_nlink > 2)
            threads += tasks.st_nlink - 2;
    }
    return threads;
}

static rlim_t soft_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

static Need need_for_threads(rlim_t ranks) {
    Need need = {RLIMIT_NPROC, 'u', "nproc", "processes and threads", 1, 0, 0};
    rlim_t least = 4 + 4 * ranks, ample = 8 * least + 4 * (rlim_t)get_nprocs();
    struct sysinfo machine;
    if (getuid() == 0 ||
        (sysinfo(&machine) == 0 && soft_limit(RLIMIT_NPROC) >= machine.procs + ample))
        return need; /* without the cost of counting */
    rlim_t used = threads_in_use();
    need.least = used + least;
    need.ample = used + ample;
    return need;
}

/* Raises a tight soft limit. False, with the remedy, if the limit is still less than ample. */
static bool make_room(const Need *need, int ranks, bool *hopeless, Error *why) {
    struct rlimit limit;
    if (getrlimit(need->resource, &limit) != 0 || limit.rlim_cur >= need->ample)
        return true;
    limit.rlim_cur = limit.rlim_max < need->ample ? limit.rlim_max : need->ample;
    setrlimit(need->resource, &limit);
    if (limit.rlim_cur >= need->ample)
        return true;
    *hopeless = limit.rlim_cur < need->least;
    /* The line sets the hard limit too, so it must leave room for other programs, and for CUDA. */
    const struct passwd *user = getpwuid(getuid());
    return fail(why,
                "its limit on %s (ulimit -%c) is %llu, which %s too low for %d rank%s; raise it "
                "there with \"echo '%s - %s %s' | sudo tee -a /etc/security/limits.conf\", and "
                "take any 'ulimit -%c' out of the login scripts",
                need->what, need->option, (unsigned long long)(limit.rlim_cur / need->unit),
                *hopeless ? "is" : "may be", ranks, text_plural(ranks),
                user ? user->pw_name : "USER", need->item,
                need->resource == RLIMIT_NOFILE ? "65536" : "unlimited", need->option);
}

bool limits_shm_is_short(int ranks) {
    struct statvfs shm;
    return access("/dev/shm", W_OK) != 0 || statvfs("/dev/shm", &shm) != 0 ||
           (shm.f_blocks > 0 && shm.f_bavail * shm.f_frsize < (rlim_t)ranks * SEGMENT_BYTES);
}

bool limits_arrange(const Orders *orders, json_t *environment, Reply *reply, Error *error) {
    int ranks = orders->seats.count;
    rlim_t files = 28 + 4 * (rlim_t)ranks + (rlim_t)orders->shares.count;
    const Need needs[] = {
        {RLIMIT_NOFILE, 'n', "nofile", "open files", 1, files, 4 * files},
        need_for_threads((rlim_t)ranks),
        {RLIMIT_AS, 'v', "as", "address space", 1024, (rlim_t)96 << 20,
         ((rlim_t)512 << 20) + (rlim_t)ranks * SEGMENT_BYTES},
    };
    for (size_t i = 0; i < LENGTH(needs); i++) {
        bool hopeless;
        if (make_room(&needs[i], ranks, &hopeless, error))
            continue;
        if (hopeless)
            return false;
        text_set(&reply->cause, error->text);
    }
    /* Otherwise malloc sets 64 MiB of addresses aside for each thread. */
    if (soft_limit(RLIMIT_AS) < (rlim_t)2 << 30)
        json_set_text(environment, "MALLOC_ARENA_MAX", "1");
    /* System V's shared memory and PMIx's hash tables need no files. */
    bool files_are_small = soft_limit(RLIMIT_FSIZE) < 4 * SEGMENT_BYTES;
    if (files_are_small)
        json_set_text(environment, "PMIX_MCA_gds", "hash");
    if (files_are_small || (ranks > 1 && limits_shm_is_short(ranks)))
        json_set_text(environment, "OMPI_MCA_shmem", "sysv");
    return true;
}
