/* What the commands have in common. */
#include "cli/cli.h"

#include "base/signals.h"
#include "plan/plan.h"
#include "result/folder.h"
#include "slurm/partition.h"

bool cli_build(const Job *job, Error *error) {
    signals_catch();
    return plan_build(job, stderr, error);
}

bool cli_find_cluster(const Options *options, const Job *job, Cluster *cluster, Error *error) {
    ClusterChoice choice = {options->cluster, options->hosts, job ? job->cluster : NULL};
    return cluster_find(cluster, choice, error);
}

bool cli_list_hosts(Cluster *cluster, Error *error) {
    if (json_object_size(cluster->hosts) > 0)
        return true;
    Partition partition;
    bool ok = partition_of_cluster(&partition, cluster, error);
    partition_add_hosts(&partition, false, cluster->hosts);
    partition_free(&partition);
    return ok;
}

bool cli_check_folder_options(const Options *options, Error *error) {
    if (options->out && options->resume)
        return fail(error, "--resume goes on in its own folder; leave out --out");
    return !options->out || result_folder_is_free(options->out, error);
}
