/* What sinfo says of a partition and its nodes. */
#pragma once

#include "base/schema.h"
#include "spec/cluster.h"

/* Slurm's commands retry for a while before they give a controller up. */
enum { SLURM_COMMAND_SECONDS = 60 };

typedef struct {
    const char *host, *state;
    const char *reason; /* for the state, or NULL */
    bool usable;
    int cores, threads_per_core, gpus;
} SlurmNode;

typedef struct {
    const char *name;
    bool open;             /* whether it starts jobs */
    double time_limit;     /* seconds, or 0 for none */
    int most_nodes;        /* for one job, or 0 for no limit */
    LIST(SlurmNode) nodes; /* in Slurm's order */
    json_t *all_hosts;     /* the set of every partition's */
    char *text;            /* sinfo's output, which holds the texts above; NULL if it failed */
} Partition;

/* With `name` NULL, the default one. It has at least one node. Free it after a failure too. */
bool partition_read(Partition *partition, const char *name, Error *error);
bool partition_of_cluster(Partition *partition, const Cluster *cluster, Error *error);
void partition_free(Partition *partition);

/* NULL if it has no such node. */
SlurmNode *partition_find(const Partition *partition, const char *host);

/* Adds the usable nodes, or all, to an object like Cluster.hosts. */
void partition_add_hosts(const Partition *partition, bool only_usable, json_t *hosts);

/* How many of `kind`, such as "gpu", a list such as "gpu:orin:1(S:0),shard:4" has. */
int gres_count(const char *list, const char *kind);
