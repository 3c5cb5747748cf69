/* What the commands have in common. */
#include "cli/cli.h"

#include "base/signals.h"
#include "plan/plan.h"
#include "result/folder.h"

bool cli_build(const Job *job, Error *error) {
    signals_catch();
    return plan_build(job, stderr, error);
}

bool cli_find_cluster(const Options *options, const Job *job, Cluster *cluster, Error *error) {
    ClusterChoice choice = {options->cluster, options->hosts, job ? job->cluster : NULL};
    return cluster_find(cluster, choice, error);
}

bool cli_check_folder_options(const Options *options, Error *error) {
    if (options->out && options->resume)
        return fail(error, "--resume goes on in its own folder; leave out --out");
    return !options->out || result_folder_is_free(options->out, error);
}
