/* Where to run: a cluster file, an Open MPI hostfile, a list of hosts, or this machine. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "spec/hosts.h"

/* In `settings`, though no key of the file: host, less any USER@ -> a hostfile's port for ssh. */
#define CLUSTER_PORTS "ports"
#define CLUSTER_POWER_COMMAND "power_command"

typedef struct {
    char *folder;       /* its file's, absolute; NULL if it has none */
    char *source;       /* where it came from, for messages; NULL for this machine by default */
    json_t *hosts;      /* an object, in order: name -> its slots, or null for all cores */
    json_t *settings;   /* the other cluster_keys that are set; "slurm" is there only if it is */
    bool in_allocation; /* of Slurm's, so nodes are reached with srun */
} Cluster;

/* What was asked for; any may be NULL. */
typedef struct {
    const char *option_file, *option_hosts, *job_file;
} ClusterChoice;

/* Takes the first of: the options, the job's file, the Slurm allocation that we are in,
 * $CLUSTERRUN_CLUSTER, the user's file, the system's file, this machine. Free it after a failure
 * too. Only a file with a `slurm` section may have no hosts. */
bool cluster_find(Cluster *cluster, ClusterChoice choice, Error *error);
void cluster_free(Cluster *cluster);

/* The step of cluster_find() that reads a cluster file or hostfile. */
bool cluster_read_file(Cluster *cluster, const char *path, Error *error);

/* ~/.config/clusterrun/cluster.yaml; the caller frees it. */
char *cluster_user_file(void);

/* "192.168.1.0/24" as an address in host order, with the host bits cleared, and a prefix length. */
bool cluster_parse_network(const char *text, uint32_t *address, int *prefix);
