#include "cli/submit.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/record.h"
#include "report/table.h"
#include "result/folder.h"
#include "slurm/collect.h"
#include "slurm/script.h"
#include "slurm/survey.h"

#include <stdlib.h>

typedef struct {
    const Options *options;
    const Job *job;
    const Cluster *cluster;
    SlurmRequest request;
    Submission submission;
    Copies copies;
    char *path; /* of the folder, absolute */
    int code;   /* for a failure */
    Error error;
} Submitter;

void submit_print_warnings(SlurmRequest *request) {
    size_t i;
    json_t *text;
    json_array_foreach (request->warnings, i, text)
        print_safely(stderr, "warning: %s\n", json_string_value(text));
    json_array_clear(request->warnings);
}

static char *script_of(const Submitter *submitter) {
    return script_text(&submitter->request, submitter->job->name, submitter->path,
                       json_get_text(submitter->submission.record, "token"));
}

static bool size(Submitter *submitter) {
    bool ok = request_size(&submitter->request, submitter->job, &submitter->error);
    submit_print_warnings(&submitter->request);
    return ok;
}

static bool set_path(Submitter *submitter, const char *folder) {
    free(submitter->path);
    submitter->path = path_absolute(NULL, folder);
    json_auto_t *as_text = json_string(submitter->path);
    return as_text || fail(&submitter->error, "the path %s is not UTF-8 text; choose another --out",
                           submitter->path);
}

static bool begin(Submitter *submitter) {
    const Options *options = submitter->options;
    Error *error = &submitter->error;
    AUTO_FREE char *sbatch = path_search("sbatch");
    json_t *record = submitter->submission.record = submission_new_record(submitter->cluster);
    if (!sbatch && !options->print)
        return fail(error, "Slurm's sbatch is not on the PATH; submit on the cluster's head node, "
                           "or install slurm-client here");
    if (!record_check_options(options, error) ||
        !set_path(submitter, options->resume ? options->resume
                             : options->out  ? options->out
                                             : "results/NAME-TIME") ||
        !request_open(&submitter->request, submitter->job, submitter->cluster, options->print,
                      error)) {
        submitter->code = submitter->request.slurm_failed ? EXIT_FAILED : EXIT_REFUSED;
        return false;
    }
    if (!request_has_option(&submitter->request, "--comment"))
        json_object_set(record, "comment", json_object_get(record, "token"));
    return size(submitter);
}

static int print_script(const Submitter *submitter) {
    AUTO_FREE char *script = script_of(submitter);
    json_auto_t *document = json_pack("{so}", "script", json_text(script));
    if (submitter->options->json)
        cli_print_json(document);
    else
        fputs(script, stdout);
    return EXIT_OK;
}

static bool try_request(Submitter *submitter) {
    AUTO_FREE char *script = script_of(submitter);
    return queue_try(&submitter->request, script, &submitter->error);
}

/* Whatever an earlier submission left on the nodes comes home first. */
static bool can_resume(const char *folder, Error *error) {
    Submission earlier;
    QueueEntry entry;
    bool ok =
        !submission_load(&earlier, folder, error) ||
        (collect_look(&earlier, &entry, error) &&
         (entry.is_over || fail(error, "%s is in use by job %lld, which is still %s", folder,
                                submission_job(&earlier), *entry.host ? "running" : "queued")) &&
         collect(&earlier, &entry, error));
    submission_free(&earlier);
    json_auto_t *result = ok ? result_load(folder, error) : NULL;
    return result != NULL;
}

static bool take_folder(Submitter *submitter) {
    const Options *options = submitter->options;
    Error *error = &submitter->error;
    if (options->resume && !can_resume(options->resume, error))
        return false;
    char *folder = options->resume ? text_copy(options->resume)
                                   : result_folder_create(options->out, submitter->job->name,
                                                          submitter->job->as_run, error);
    submitter->submission.folder = folder;
    return folder && set_path(submitter, folder);
}

static bool survey(Submitter *submitter) {
    AUTO_FREE char *note = NULL;
    bool ok = survey_nodes(&submitter->copies, &submitter->submission, &submitter->request,
                           submitter->path, &note, &submitter->error);
    if (note)
        print_safely(stderr, "note: %s\n", note);
    return ok && size(submitter);
}

static bool hand_over(Submitter *submitter) {
    Submission *submission = &submitter->submission;
    Error *error = &submitter->error;
    if (!submission_freeze(submission, submitter->job, submitter->cluster, error) ||
        !survey(submitter))
        return false;
    AUTO_FREE char *script = script_of(submitter);
    submitter->code = EXIT_FAILED;
    if (!submission_add_script(submission, script, error) || !submission_save(submission, error) ||
        !copies_send(&submitter->copies, json_object_get(submission->record, "holders"), error))
        return false;
    copies_close(&submitter->copies);
    if (!signals_none_caught(error))
        return false;
    int64_t id = queue_submit(&submitter->request, script, error);
    submitter->code = EXIT_REFUSED;
    if (id == 0)
        return false;
    json_set_count(submission->record, "job", id);
    QueueEntry entry;
    Error unused;
    if (submission_save(submission, error) &&
        !(collect_look(submission, &entry, &unused) && queue_is_hopeless(&entry, error)))
        return true;
    queue_cancel(id, &unused);
    return false;
}

static int give_up(Submitter *submitter) {
    int code = cli_fail(submitter->options, submitter->code, &submitter->error);
    Error unused;
    copies_close(&submitter->copies);
    signals_forget();
    collect_give_up(&submitter->submission, code, submitter->error.text, &unused);
    return code;
}

static int submit(Submitter *submitter) {
    const Options *options = submitter->options;
    Submission *submission = &submitter->submission;
    if (!begin(submitter))
        return cli_fail(options, submitter->code, &submitter->error);
    if (options->print)
        return print_script(submitter);
    signals_catch();
    if (!try_request(submitter) || !take_folder(submitter))
        return cli_fail(options, EXIT_REFUSED, &submitter->error);
    if (!hand_over(submitter))
        return give_up(submitter);
    size_t nodes = json_array_size(submitter->request.facts);
    FILE *stream = cli_text_stream(options);
    print_safely(stream, "Submitted batch job %lld, for %zu node%s\nThe result will be in %s\n",
                 submission_job(submission), nodes, text_plural((long long)nodes),
                 submission->folder);
    fflush(stream);
    if (options->wait)
        return fetch_job(options, submission, true);
    AUTO_FREE char *quoted = text_for_shell(submission->folder);
    print_safely(stream, "To see how it stands and bring it home: clusterrun fetch %s%s\n",
                 *quoted == '-' ? "./" : "", quoted);
    if (options->json)
        fetch_print_json(submission);
    return EXIT_OK;
}

int submit_job(const Options *options, const Job *job, const Cluster *cluster) {
    Submitter submitter = {
        .options = options, .job = job, .cluster = cluster, .code = EXIT_REFUSED};
    int code = submit(&submitter);
    copies_close(&submitter.copies);
    submission_free(&submitter.submission);
    request_free(&submitter.request);
    free(submitter.path);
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
    /* From inside an allocation, it is still a job of its own. */
    unsetenv("SLURM_JOB_ID");
    Job job;
    Cluster cluster = {0};
    Error error;
    int code =
        cli_read_job(options, &job, &error) && cli_find_cluster(options, &job, &cluster, &error)
            ? submit_job(options, &job, &cluster)
            : cli_fail(options, EXIT_REFUSED, &error);
    cluster_free(&cluster);
    job_free(&job);
    return code;
}
