/* What the commands have in common. */
#include "cli/cli.h"

#include "base/signals.h"
#include "plan/plan.h"
#include "result/folder.h"
#include "slurm/partition.h"

#include <stdarg.h>
#include <string.h>

int cli_refuse(const Options *options, const char *format, ...) {
    Error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    return console_fail(options->json, EXIT_REFUSED, &error);
}

int cli_build(const Options *options, const Job *job) {
    Error error;
    signals_catch();
    if (plan_build(job, stderr, &error))
        return EXIT_OK;
    /* The build's output has just been shown, so only the JSON document quotes it. */
    Error brief = error;
    char *quote = strstr(brief.text, BUILD_OUTPUT_FOLLOWS);
    if (quote)
        *quote = '\0';
    const int code = console_fail(false, EXIT_REFUSED, &brief);
    if (options->json) {
        AUTO_RESULT Result result =
            result_of_failure(signals_caught() ? STATUS_INTERRUPTED : STATUS_FAILED, error.text);
        console_print_result(&result);
    }
    return code;
}

bool cli_find_cluster(const Options *options, const Job *job, Cluster *cluster, Error *error) {
    ClusterChoice choice = {options->cluster, options->hosts, job ? job->cluster : NULL};
    return cluster_find(cluster, choice, error);
}

static bool ask_slurm_for_hosts(Cluster *cluster, Error *error) {
    Partition partition;
    bool ok = partition_of_cluster(&partition, cluster, error);
    partition_add_hosts(&partition, false, cluster->hosts);
    partition_free(&partition);
    return ok;
}

int cli_find_hosts(const Options *options, int code_if_slurm_fails, Cluster *cluster) {
    Error error;
    if (!cli_find_cluster(options, NULL, cluster, &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    if (json_object_size(cluster->hosts) == 0 && !ask_slurm_for_hosts(cluster, &error))
        return console_fail(options->json, code_if_slurm_fails, &error);
    return EXIT_OK;
}

bool cli_check_folder_options(const Options *options, Error *error) {
    if (options->out && options->resume)
        return fail(error, "--resume goes on in its own folder; leave out --out");
    return !options->out || result_folder_is_free(options->out, error);
}
