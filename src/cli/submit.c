/* `submit`: hands a job to Slurm. */
#include "cli/submit.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "report/table.h"
#include "slurm/script.h"
#include "slurm/submitter.h"

#include <stdlib.h>

static int print_script(const Options *options, const Submitter *submitter) {
    AUTO_FREE char *script = submitter_script(submitter);
    json_auto_t *document = json_pack("{so}", "script", json_text(script));
    if (options->json)
        console_print_json(document);
    else
        fputs(script, stdout);
    return EXIT_OK;
}

static bool can_submit(const Options *options, const Job *job, Error *error) {
    FOR_EACH (run, job->runs)
        if (json_get_flag(run->settings, "in_place"))
            return fail(error, "a batch job runs in a folder of its own; set in_place=false and "
                               "name its files, or run it under salloc");
    if (options->tag)
        return fail(error,
                    "--tag does not reach a batch job; leave it out, or run the job under salloc");
    AUTO_FREE char *sbatch = path_search("sbatch");
    if (!sbatch && !options->print)
        return fail(error, "Slurm's sbatch is not on the PATH; submit on the cluster's head node, "
                           "or install slurm-client here");
    return cli_check_folder_options(options, error);
}

static int submit(const Options *options, Submitter *submitter) {
    Submission *submission = &submitter->submission;
    Error error;
    if (!can_submit(options, submitter->job, &error))
        return console_fail(options->json, EXIT_REFUSED, &error);
    if (!submitter_prepare(submitter, options->print, &error))
        return console_fail(options->json, submitter->code, &error);
    if (submitter->request.why_so_many)
        fprintf(stderr, "note: it asks for %d nodes, though a run may use fewer: %s\n",
                submitter->request.nodes.count, submitter->request.why_so_many);
    if (options->print)
        return print_script(options, submitter);
    signals_catch();
    int code = cli_build(options, submitter->job);
    if (code != EXIT_OK)
        return code;
    if (!submitter_take_folder(submitter, &error))
        return console_fail(options->json, submitter->code, &error);
    if (!submitter_queue(submitter, &error)) {
        code = console_fail(options->json, submitter->code, &error);
        submitter_give_up(submitter, code, error.text);
        return code;
    }
    int nodes = submitter->request.nodes.count;
    FILE *stream = console_text_stream(options->json);
    print_safely(stream, "Submitted batch job %lld, for %d node%s\nThe result will be in %s\n",
                 submission_job(submission), nodes, text_plural(nodes), submission->folder);
    fflush(stream);
    if (options->wait)
        return fetch_job(options, submission, true);
    AUTO_FREE char *quoted = path_for_shell(submission->folder);
    print_safely(stream, "To see how it stands and bring it home: clusterrun fetch %s\n", quoted);
    json_auto_t *document = options->json ? fetch_json(submission) : NULL;
    if (document)
        console_print_json(document);
    return EXIT_OK;
}

int submit_job(const Options *options, const Job *job, const Cluster *cluster) {
    Submitter submitter = {
        .job = job, .cluster = cluster, .out = options->out, .resume = options->resume};
    int code = submit(options, &submitter);
    submitter_free(&submitter);
    return code;
}

int submit_attached(const Options *options, const Job *job, const Cluster *cluster) {
    Submitter submitter = {.job = job, .cluster = cluster};
    Error error;
    if (submitter_prepare(&submitter, false, &error)) {
        json_auto_t *argv = script_salloc_words(&submitter.request, job->name);
        AUTO_FREE char *self = path_of_self();
        json_array_append_new(argv, json_string_nocheck(self));
        /* In an allocation, the standing cluster file would not be read. */
        if (!options->cluster && json_has(cluster->settings, "slurm"))
            json_array_append_new(argv, json_sprintf("--cluster=%s", cluster->source));
        for (char **word = options->typed + 1; *word; word++)
            json_array_append_new(argv, json_string_nocheck(*word));
        process_replace(argv, &error);
        submitter.code = EXIT_FAILED;
    }
    int code = console_fail(options->json, submitter.code, &error);
    submitter_free(&submitter);
    return code;
}

bool submit_is_meant(const Options *options, const Job *job, const Cluster *cluster) {
    Submission earlier = {0};
    Error unused;
    bool was_submitted = options->resume && !options->cluster && !options->hosts &&
                         !cluster->in_allocation &&
                         submission_load(&earlier, options->resume, &unused);
    submission_free(&earlier);
    return was_submitted || request_is_needed(job, cluster);
}

int cli_submit(const Options *options) {
    Options queued = *options;
    queued.for_queue = true;
    /* From inside an allocation, it is still a job of its own. */
    unsetenv("SLURM_JOB_ID");
    Job job;
    Cluster cluster = {0};
    Error error;
    int code =
        cli_read_job(&queued, &job, &error) && cli_find_cluster(options, &job, &cluster, &error)
            ? submit_job(options, &job, &cluster)
            : console_fail(options->json, EXIT_REFUSED, &error);
    cluster_free(&cluster);
    job_free(&job);
    return code;
}
