/* What a batch script runs, in the submitted job's folder or a copy of it. */
#include "cli/submit.h"

#include "base/signals.h"

#include <stdlib.h>

static int run_frozen(const Options *options, const Submission *submission) {
    Job job;
    Cluster cluster = {0};
    Error error;
    int code = submission_load_job(submission, &job, &error) &&
                       cli_find_cluster(options, &job, &cluster, &error)
                   ? cli_run_job(options, &job, &cluster)
                   : console_fail(options->json, EXIT_FAILED, &error);
    cluster_free(&cluster);
    job_free(&job);
    return code;
}

static bool run_and_note(const Options *options, Submission *submission, int *code, Error *error) {
    const char *id = getenv("SLURM_JOB_ID");
    if (!id)
        return fail(error, "the batch script is for sbatch; use 'clusterrun submit'");
    submission->job = strtoll(id, NULL, 10);
    if (!submission_note_attempt(submission, NONE, error))
        return false;
    *code = run_frozen(options, submission);
    return submission_conclude(submission, *code, console_last_failure(), error) &&
           (!submission_is_home(submission) || submission_deliver(submission, false, error)) &&
           submission_note_attempt(submission, *code, error);
}

int batch_main(void) {
    signals_catch();
    Options options = {.resume = ".", .cluster = SUBMISSION_CLUSTER, .is_batch = true};
    Submission submission;
    Error error;
    int code = EXIT_FAILED;
    if (!submission_load(&submission, ".", &error) ||
        !run_and_note(&options, &submission, &code, &error))
        code = console_fail(options.json, EXIT_FAILED, &error);
    submission_free(&submission);
    return code;
}
