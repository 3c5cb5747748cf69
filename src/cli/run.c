/* `run` and `bench`: here, detached, through Slurm or under mpirun. */
#include "bench/keys.h"
#include "cli/submit.h"
#include "runner/runner.h"

static RecordOptions record_options(const Options *options) {
    return (RecordOptions){.out = options->out,
                           .resume = options->resume,
                           .cluster = options->cluster,
                           .hosts = options->hosts,
                           .json = options->json,
                           .tag = options->tag,
                           .attached = options->program && !options->detach,
                           .is_batch = options->is_batch};
}

static bool read_job(const Options *options, Job *job, Error *error) {
    return cli_read_job(options, job, error) && cli_check_folder_options(options, error);
}

static bool read_job_under_mpirun(const void *context, Job *job, Error *error) {
    const Options *options = context;
    return read_job(options, job, error) &&
           (!options->detach ||
            fail(error,
                 "--detach is for jobs whose ranks clusterrun starts; leave out mpirun or srun"));
}

static bool read_bench(const Options *options, Job *job, Error *error) {
    return bench_read_keys(job, options->arguments, options->argument_count, error) &&
           cli_check_folder_options(options, error) &&
           (!runner_is_under_mpirun() ||
            fail(error, "bench starts its own ranks; leave out mpirun or srun"));
}

int cli_run_job(const Options *options, const Job *job, const Cluster *cluster) {
    return runner_with_agents(record_options(options), job, cluster);
}

static int run_detached(const Options *options, const Job *job, const Cluster *cluster) {
    Detachment detachment;
    Error error;
    int code;
    if (!detach_fork(&detachment, options->json, &code, &error))
        return *error.text ? console_fail(options->json, code, &error) : code;
    RecordOptions detached = record_options(options);
    detached.detachment = &detachment;
    code = runner_with_agents(detached, job, cluster);
    detach_end(&detachment, code);
    return code;
}

/* With --detach it is only submitted. */
static int run_through_queue(const Options *options, const Job *job, const Cluster *cluster) {
    if (options->program)
        return options->detach ? cli_submit(options) : submit_attached(options, job, cluster);
    Options waiting = *options;
    waiting.wait = options->detach ? NULL : "";
    return submit_job(&waiting, job, cluster);
}

static int run_on(const Options *options, const Job *job, const Cluster *cluster) {
    if (submit_is_meant(options, job, cluster))
        return run_through_queue(options, job, cluster);
    const int code = cli_build(options, job);
    if (code != EXIT_OK)
        return code;
    return options->detach ? run_detached(options, job, cluster)
                           : cli_run_job(options, job, cluster);
}

/* `reader` fills in the job, which is freed after its failure too. */
static int read_and_run(const Options *options, bool (*reader)(const Options *, Job *, Error *)) {
    Job job;
    Cluster cluster = {0};
    Error error;
    int code = reader(options, &job, &error) && cli_find_cluster(options, &job, &cluster, &error)
                   ? run_on(options, &job, &cluster)
                   : console_fail(options->json, EXIT_REFUSED, &error);
    cluster_free(&cluster);
    job_free(&job);
    return code;
}

int cli_run(const Options *options) {
    if (runner_is_under_mpirun())
        return runner_under_mpirun(record_options(options), read_job_under_mpirun, options);
    return read_and_run(options, read_job);
}

int cli_bench(const Options *options) {
    return read_and_run(options, read_bench);
}
