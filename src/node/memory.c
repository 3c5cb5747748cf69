#include "node/memory.h"

#include "base/memory.h"
#include "base/text.h"
#include "node/sysroot.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *mount, *limit, *usage;
    const char *cache[2]; /* lines of memory.stat: in the usage, but given up on demand */
} CgroupFiles;

static const CgroupFiles version_1 = {
    .mount = "/sys/fs/cgroup/memory",
    .limit = "memory.limit_in_bytes",
    .usage = "memory.usage_in_bytes",
    .cache = {"total_active_file ", "total_inactive_file "},
};

static const CgroupFiles version_2 = {
    .mount = "/sys/fs/cgroup",
    .limit = "memory.max",
    .usage = "memory.current",
    .cache = {"active_file ", "inactive_file "},
};

/* NAN where the group has no limit, which fmin() passes over. */
static double group_room(const CgroupFiles *files, const char *group) {
    AUTO_FREE char *limit = text_format("%s%s/%s", files->mount, group, files->limit);
    AUTO_FREE char *usage = text_format("%s%s/%s", files->mount, group, files->usage);
    AUTO_FREE char *stat = text_format("%s%s/memory.stat", files->mount, group);
    double used = sysroot_number(usage);
    for (size_t i = 0; i < LENGTH(files->cache); i++)
        used -= fmax(sysroot_labelled_number(stat, files->cache[i]), 0);
    return sysroot_number(limit) - fmax(used, 0);
}

/* A container may know its group's full name yet see the group as the mount's root, which is
 * where this walk ends. */
static double room_with_ancestors(const CgroupFiles *files, char *group) {
    double room = group_room(files, group);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        room = fmin(room, group_room(files, group));
    }
    return room;
}

static double cgroup_room(void) {
    AUTO_FREE char *groups = sysroot_read("/proc/self/cgroup");
    double room = NAN;
    for (char *rest = groups, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":"); /* each line is NUMBER:CONTROLLERS:GROUP */
        const char *controllers = strsep(&line, ":");
        if (line && (!*controllers || strstr(controllers, "memory")))
            room = fmin(room, room_with_ancestors(*controllers ? &version_1 : &version_2, line));
    }
    return room;
}

double node_memory_available(void) {
    double available = 1024 * sysroot_labelled_number("/proc/meminfo", "MemAvailable:");
    if (isnan(available))
        available = (double)sysconf(_SC_AVPHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    /* JetPack 4's pool of freed GPU pages, which the kernel takes back on demand. */
    available += 1024 * fmax(sysroot_labelled_number("/proc/meminfo", "NvMapMemFree:"), 0);
    return fmax(fmin(available, cgroup_room()), 0);
}

double node_memory_not_for_gpu(const Board *board) {
    const bool has_nvmap = board->model && !text_equal(board->chip, "Thor");
    return has_nvmap ? 1024 * sysroot_labelled_number("/proc/meminfo", "CmaFree:") : NAN;
}

/* CUDA 11 loads all of a library's kernels as it starts. An Orin Nano's owner saw cuBLAS take 690
 * MiB, of which workloads allow 255. */
double node_extra_blas_bytes(const Node *node, const GpuInfo *gpu) {
    const bool is_11 =
        text_starts_with(node->versions.cuda, "11.") || text_equal(node->board.jetpack, "5");
    return gpu->api == GPU_CUDA && is_11 ? 435 * 0x1p20 : 0;
}
