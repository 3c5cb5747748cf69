#include "cli/submit.h"
#include "runner/runner.h"
#include "slurm/request.h"

static RecordOptions record_options(const Options *options) {
    return (RecordOptions){.out = options->out,
                           .resume = options->resume,
                           .json = options->json,
                           .tag = options->tag,
                           .attached = options->program};
}

static bool read_job(const void *options, Job *job, Error *error) {
    return cli_read_job(options, job, error) && cli_check_folder_options(options, error);
}

int cli_run_job(const Options *options, const Job *job, const Cluster *cluster) {
    return runner_with_agents(record_options(options), job, cluster);
}

int cli_run(const Options *options) {
    if (runner_is_under_mpirun())
        return runner_under_mpirun(record_options(options), read_job, options);
    Job job;
    Cluster cluster = {0};
    Error error;
    int code;
    if (!read_job(options, &job, &error) || !cli_find_cluster(options, &job, &cluster, &error)) {
        code = console_fail(options->json, EXIT_REFUSED, &error);
    } else if (options->program && request_is_needed(&job, &cluster)) {
        code = submit_attached(options, &job, &cluster);
    } else if (submit_is_meant(options, &job, &cluster)) {
        Options waiting = *options;
        waiting.wait = "";
        code = submit_job(&waiting, &job, &cluster);
    } else if (!cli_build(&job, &error)) {
        code = console_fail(options->json, EXIT_REFUSED, &error);
    } else {
        code = cli_run_job(options, &job, &cluster);
    }
    cluster_free(&cluster);
    job_free(&job);
    return code;
}
