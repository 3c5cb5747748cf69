/* Binding goes straight to the kernel, which saves each rank from loading a topology. */
#include "node/topology.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

bool topology_bind(const char *cpus, Error *error) {
    hwloc_bitmap_t wanted = cpus_from_text(cpus);
    cpu_set_t set;
    CPU_ZERO(&set);
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (hwloc_bitmap_isset(wanted, cpu))
            CPU_SET(cpu, &set);
    hwloc_bitmap_free(wanted);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        return fail(error, "cannot bind to CPUs %s: %s; try bind=none", cpus, strerror(errno));
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        sched_setaffinity((pid_t)strtol(entry->d_name, NULL, 10), sizeof set, &set);
    if (threads)
        closedir(threads);
    return true;
}

char *topology_binding(void) {
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) != 0)
        return NULL;
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &set))
            hwloc_bitmap_set(cpus, cpu);
    char *list = cpus_to_text(cpus);
    hwloc_bitmap_free(cpus);
    return list;
}
