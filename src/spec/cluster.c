/* Choosing where to run. */
#include "spec/cluster.h"

#include "base/memory.h"
#include "base/text.h"
#include "spec/hosts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *cluster_user_file(void) {
    const char *config = variable("XDG_CONFIG_HOME"), *home = variable("HOME");
    return config ? text_format("%s/clusterrun/cluster.yaml", config)
                  : text_format("%s/.config/clusterrun/cluster.yaml", home ? home : "");
}

static bool read_standing_file(Cluster *cluster, Error *error) {
    AUTO_FREE char *users = cluster_user_file();
    const char *systems = "/etc/clusterrun/cluster.yaml", *named = variable("CLUSTERRUN_CLUSTER");
    const char *path = named                        ? named
                       : access(users, F_OK) == 0   ? users
                       : access(systems, F_OK) == 0 ? systems
                                                    : NULL;
    return path ? cluster_read_file(cluster, path, error)
                : hosts_expand("localhost", cluster->hosts, error);
}

/* "4(x2),2" gives the CPUs of the allocation's nodes, in order. They bound a hostfile's slots. */
static void apply_granted_cpus(Cluster *cluster, json_t *granted, const char *counts) {
    long cpus = 0, repeats = 0;
    const char *host;
    json_t *unused;
    json_object_foreach (granted, host, unused) {
        if (repeats-- <= 0) {
            char *end;
            cpus = strtol(counts, &end, 10);
            repeats = text_starts_with(end, "(x") ? strtol(end + 2, &end, 10) - 1 : 0;
            counts = end + strspn(end, "),");
        }
        int64_t slots = json_get_count(cluster->hosts, host);
        if (cpus > 0 && cpus <= MOST_SLOTS && json_object_get(cluster->hosts, host) &&
            (slots == 0 || cpus < slots))
            json_set_count(cluster->hosts, host, cpus);
    }
}

/* Hosts that were asked for by name must lie in the allocation, and are then reached through it. A
 * file that sends jobs to Slurm has done its part, and leaves the choice to the allocation. */
static bool use_allocation(Cluster *cluster, const char *node_list, Error *error) {
    json_auto_t *granted = json_object();
    if (!hosts_expand(node_list, granted, error))
        return fail_within(error, "SLURM_JOB_NODELIST");
    const char *host;
    json_t *slots;
    bool inside = true;
    json_object_foreach (cluster->hosts, host, slots)
        inside = inside && json_object_get(granted, host);
    if (json_object_size(cluster->hosts) == 0 || json_has(cluster->settings, "slurm")) {
        json_object_clear(cluster->hosts);
        json_object_update(cluster->hosts, granted);
        free(cluster->source);
        cluster->source = text_copy("the Slurm allocation");
        inside = true;
    }
    cluster->in_allocation = inside;
    const char *cpus = variable("SLURM_JOB_CPUS_PER_NODE");
    if (inside && cpus)
        apply_granted_cpus(cluster, granted, cpus);
    return true;
}

bool cluster_find(Cluster *cluster, ClusterChoice choice, Error *error) {
    *cluster = (Cluster){.hosts = json_object(), .settings = json_object()};
    const char *allocation = variable("SLURM_JOB_ID") ? variable("SLURM_JOB_NODELIST") : NULL;
    const char *file = choice.option_file ? choice.option_file : choice.job_file;
    if (choice.option_file && choice.option_hosts)
        return fail(error, "--cluster and --hosts both say where to run; keep one");
    bool ok = true;
    if (choice.option_hosts) {
        cluster->source = text_copy("--hosts");
        ok = hosts_expand(choice.option_hosts, cluster->hosts, error) ||
             fail_within(error, "--hosts");
    } else if (file) {
        ok = cluster_read_file(cluster, file, error);
    } else if (!allocation) {
        ok = read_standing_file(cluster, error);
    }
    return ok && (!allocation || use_allocation(cluster, allocation, error));
}

void cluster_free(Cluster *cluster) {
    free(cluster->folder);
    free(cluster->source);
    json_decref(cluster->hosts);
    json_decref(cluster->settings);
    *cluster = (Cluster){0};
}
