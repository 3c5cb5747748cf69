/* What the commands have in common. */
#include "cli/cli.h"

#include "base/memory.h"
#include "base/text.h"
#include "plan/plan.h"
#include "result/folder.h"

#include <string.h>
#include <unistd.h>

bool cli_read_job(const Options *options, Job *job, Error *error) {
    *job = (Job){0};
    const char *first = options->argument_count > 0 ? options->arguments[0] : NULL;
    bool named = first && (!strchr(first, '=') || access(first, F_OK) == 0);
    if (!named && !options->resume)
        return fail(error,
                    "no job file is given; try 'clusterrun jobs/pi.yaml' or 'clusterrun help'");
    AUTO_FREE char *path = named ? text_copy(first) : text_format("%s/job.yaml", options->resume);
    return plan_read_job(job, path, options->arguments + named, options->argument_count - named,
                         error);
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
