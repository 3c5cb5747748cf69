#include "slurm/submitter.h"

#include "base/memory.h"
#include "base/signals.h"
#include "base/text.h"
#include "result/folder.h"
#include "slurm/collect.h"
#include "slurm/script.h"
#include "slurm/survey.h"

#include <stdlib.h>

static bool size(Submitter *submitter, Error *error) {
    bool ok = request_size(&submitter->request, submitter->job, error);
    request_print_warnings(&submitter->request);
    return ok;
}

static bool set_path(Submitter *submitter, const char *folder, Error *error) {
    free(submitter->path);
    submitter->path = path_absolute(NULL, folder);
    json_auto_t *as_text = json_string(submitter->path);
    return as_text ||
           fail(error, "the path %s is not UTF-8 text; choose another --out", submitter->path);
}

bool submitter_prepare(Submitter *submitter, bool may_guess, Error *error) {
    const char *folder = submitter->resume ? submitter->resume : submitter->out;
    SlurmRequest *request = &submitter->request;
    submitter->submission = submission_create(submitter->cluster);
    bool ok = set_path(submitter, folder ? folder : "results/NAME-TIME", error) &&
              request_open(request, submitter->job, submitter->cluster, may_guess, error);
    submitter->code = request->slurm_failed ? EXIT_FAILED : EXIT_REFUSED;
    if (!request_has_option(request, "--comment"))
        text_set(&submitter->submission.comment, submitter->submission.token);
    return ok && size(submitter, error);
}

char *submitter_script(const Submitter *submitter) {
    return script_text(&submitter->request, submitter->job->name, submitter->path,
                       submitter->submission.token);
}

/* Fetches an earlier submission's files before submitting again. */
static bool can_resume(const char *folder, Error *error) {
    Submission earlier;
    QueueEntry entry;
    bool ok =
        !submission_load(&earlier, folder, error) ||
        (collect_query(&earlier, &entry, error) &&
         (entry.is_over || fail(error, "%s is in use by job %lld, which is still %s", folder,
                                submission_job(&earlier), *entry.host ? "running" : "queued")) &&
         collect(&earlier, &entry, error));
    submission_free(&earlier);
    AUTO_RESULT Result result = {0};
    return ok && result_load(&result, folder, error);
}

bool submitter_take_folder(Submitter *submitter, Error *error) {
    const Job *job = submitter->job;
    AUTO_FREE char *script = submitter_script(submitter);
    if (!queue_try(&submitter->request, script, error) ||
        (submitter->resume && !can_resume(submitter->resume, error)))
        return false;
    char *folder = submitter->resume
                       ? text_copy(submitter->resume)
                       : result_folder_create(submitter->out, job->name, job->as_run, error);
    submitter->submission.folder = folder;
    return folder && set_path(submitter, folder, error);
}

bool submitter_queue(Submitter *submitter, Error *error) {
    Submission *submission = &submitter->submission;
    if (!submission_freeze(submission, submitter->job, submitter->cluster, error) ||
        !survey_nodes(&submitter->copies, submission, &submitter->request, submitter->path,
                      error) ||
        !size(submitter, error))
        return false;
    AUTO_FREE char *script = submitter_script(submitter);
    submitter->code = EXIT_FAILED;
    if (!submission_add_script(submission, script, error) || !submission_save(submission, error) ||
        !copies_send(&submitter->copies, error))
        return false;
    copies_close(&submitter->copies);
    if (!signals_none_caught(error))
        return false;
    int64_t id = queue_submit(&submitter->request, script, error);
    submitter->code = EXIT_REFUSED;
    if (id == 0)
        return false;
    submission->job = id;
    QueueEntry entry;
    Error unused;
    if (!submission_save(submission, error)) {
        queue_cancel(id, &unused); /* nothing could ever fetch it */
        return false;
    }
    if (queue_query(id, &entry, &unused) && *entry.state) {
        submission->user = entry.user;
        submission->submitted = entry.submitted;
        submission_save(submission, &unused); /* the record above will do too */
    }
    return true;
}

void submitter_give_up(Submitter *submitter, int code, const char *why) {
    Error unused;
    copies_close(&submitter->copies);
    signals_postpone();
    collect_give_up(&submitter->submission, code, why, &unused);
}

void submitter_free(Submitter *submitter) {
    copies_close(&submitter->copies);
    submission_free(&submitter->submission);
    request_free(&submitter->request);
    free(submitter->path);
}
