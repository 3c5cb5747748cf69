/* What to ask of Slurm for a job: the nodes that it may get, and how many its largest run needs. */
#pragma once

#include "node/node.h"
#include "slurm/partition.h"
#include "spec/cluster.h"
#include "spec/job.h"
#include "spec/tables.h"

typedef struct {
    SlurmSettings settings; /* the job's, laid over the cluster file's */
    Partition partition;    /* the job may get its usable nodes: see partition_add_hosts() */
    char *warnings;         /* whole lines that are yet to be printed, or NULL */
    bool slurm_failed;      /* a failure was Slurm's, not the request's */
    bool guessed; /* Slurm could not be asked, so the nodes are taken to be like this machine */

    /* From request_size(). */
    Nodes nodes;             /* one for each node to ask for: what the job was sized with */
    const char *why_so_many; /* a constant, if a run may use fewer nodes; otherwise NULL */
    bool outlives_nodes;     /* the job goes on when one of them fails */
    int cpus;                /* on each of them, where they are not exclusive */
} SlurmRequest;

/* Whether `run` has to go through the queue. */
bool request_is_needed(const Job *job, const Cluster *cluster);

/* Asks Slurm for its nodes, and contacts none of them. Free the request after a failure too. */
bool request_open(SlurmRequest *request, const Job *job, const Cluster *cluster, bool may_guess,
                  Error *error);
void request_free(SlurmRequest *request);

void request_print_warnings(SlurmRequest *request);

/* Keeps the job off one of the partition's nodes. With a reason, the user is warned. */
void request_exclude(SlurmRequest *request, SlurmNode *node, const char *reason);

/* Fills in `nodes`, `cpus` and the default gres. False if no run of the job can be placed. */
bool request_size(SlurmRequest *request, const Job *job, Error *error);

/* Whether one of the user's further words for sbatch starts with this. */
bool request_has_option(const SlurmRequest *request, const char *start);
