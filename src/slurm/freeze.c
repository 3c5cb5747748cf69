/* Copies all that a job depends on into its folder, so that later edits cannot change it. */
#include "slurm/submission.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/attempts.h"
#include "result/folder.h"
#include "result/recovery.h"
#include "spec/document.h"
#include "spec/inputs.h"
#include "workloads/workload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What job.json holds. */
typedef struct {
    const char *name, *path;
    JobRuns runs;
    json_t *as_run, *bench;
} FrozenJob;

static const Field frozen_fields[] = {{FIELD(FrozenJob, name), .required = true},
                                      {FIELD(FrozenJob, path), .if_unset = LEFT_OUT},
                                      {LIST_OF(FrozenJob, runs, job_run_schema), .required = true},
                                      {MAP(FrozenJob, as_run)},
                                      {MAP(FrozenJob, bench), .if_unset = LEFT_OUT},
                                      {0}};
static const Schema frozen_schema = {sizeof(FrozenJob), .fields = frozen_fields};

static bool write_text(const Submission *submission, const char *inside, const char *text,
                       Error *error) {
    AUTO_FREE char *path = submission_path(submission, inside), *folder = path_folder(path);
    return folder_make(folder, error) && file_write(path, text, strlen(text), error);
}

/* Inputs keep their absolute paths below inputs/, and with those their names. */
static bool copy_input(const Submission *submission, const char *path, json_t *sources,
                       Error *error) {
    AUTO_FREE char *root = submission_path(submission, SUBMISSION_INPUTS);
    AUTO_FREE char *copy = text_format("%s%s", root, path), *folder = path_folder(copy);
    if (!folder_make(root, error) || !folder_make(folder, error))
        return false;
    AUTO_FREE char *real_root = realpath(root, NULL), *place = realpath(folder, NULL);
    AUTO_FREE char *source = realpath(path, NULL);
    text_append(&place, "/%s", path_name(path));
    const char *earlier = json_get_text(sources, place);
    if (!text_starts_with(place, real_root) || (earlier && !text_equal(earlier, source)))
        return fail(error, "cannot freeze %s; name it without '..'", path);
    json_object_set_new_nocheck(sources, place, json_string_nocheck(source));
    return earlier || text_ends_with(path, "/") || file_copy(path, copy, error);
}

static bool copy_tree(const Submission *submission, const char *path, json_t *sources,
                      Error *error) {
    json_auto_t *paths = json_pack("[s]", path), *parts = inputs_by_name(paths, error);
    const char *name;
    json_t *part;
    json_object_foreach (parts, name, part)
        if (!copy_input(submission, json_string_value(part), sources, error))
            return false;
    return parts != NULL;
}

/* The strings themselves, in all runs, that name inputs or else outputs. */
static json_t *paths_in(JobRuns runs, bool outputs) {
    json_t *paths = json_array();
    FOR_EACH (run, runs) {
        const Workload *workload =
            workload_find(json_get_text(run->settings, NAME_OF(Settings, workload)));
        for (const Key *key = workload ? workload->keys : NULL; key && key->name; key++) {
            json_t *value = json_object_get(run->settings, key->name);
            json_auto_t *inputs = outputs ? NULL : inputs_of(key, value);
            json_array_extend(paths, inputs);
            if (outputs && key->type == KEY_OUTPUT && json_is_string(value))
                json_array_append(paths, value);
        }
    }
    return paths;
}

static bool copy_inputs(const Submission *submission, JobRuns runs, Error *error) {
    json_auto_t *paths = paths_in(runs, false), *copied = json_object(), *sources = json_object();
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        if (!json_has(copied, path) && !copy_tree(submission, path, sources, error))
            return false;
        json_object_set_new(copied, path, json_true());
    }
    return true;
}

/* An output is later moved to where it lies below outputs/, so its path must be direct. */
static void resolve_outputs(JobRuns runs) {
    json_auto_t *paths = paths_in(runs, true);
    size_t i;
    json_t *path;
    json_array_foreach (paths, i, path) {
        AUTO_FREE char *folder = path_folder(json_string_value(path));
        AUTO_FREE char *real = strstr(folder, "/..") ? realpath(folder, NULL) : NULL;
        AUTO_FREE char *direct =
            real ? path_absolute(real, path_name(json_string_value(path))) : NULL;
        json_string_set(path, direct);
    }
}

static bool freeze_job(const Submission *submission, const Job *job, Error *error) {
    FrozenJob frozen;
    schema_copy(&frozen_schema, &frozen,
                &(FrozenJob){job->name, job->path, job->runs, job->as_run, job->bench});
    resolve_outputs(frozen.runs);
    json_auto_t *document = schema_save(&frozen_schema, &frozen);
    schema_free(&frozen_schema, &frozen);
    AUTO_FREE char *text = result_text(document);
    return copy_inputs(submission, job->runs, error) &&
           write_text(submission, SUBMISSION_JOB, text, error);
}

static bool redirect(const Submission *submission, JobRuns runs, bool outputs, Error *error) {
    json_auto_t *paths = paths_in(runs, outputs);
    AUTO_FREE char *root =
        path_absolute(submission->folder, outputs ? SUBMISSION_OUTPUTS : SUBMISSION_INPUTS);
    size_t i;
    json_t *path;
    json_array_foreach (paths, i, path) {
        AUTO_FREE char *inside = text_format("%s%s", root, json_string_value(path));
        AUTO_FREE char *folder = path_folder(inside);
        json_string_set_nocheck(path, inside);
        if (outputs && !folder_make(folder, error))
            return false;
    }
    return true;
}

static bool load_frozen(const Submission *submission, FrozenJob *frozen, Error *error) {
    AUTO_FREE char *path = submission_path(submission, SUBMISSION_JOB);
    json_error_t problem;
    json_auto_t *document = json_load_file(path, 0, &problem);
    return (document && schema_load(&frozen_schema, frozen, document, error)) ||
           fail(error, "%s is damaged: %s; submit the job again", path,
                document ? error->text : problem.text);
}

json_t *submission_outputs(const Submission *submission, Error *error) {
    FrozenJob frozen;
    if (!load_frozen(submission, &frozen, error))
        return NULL;
    json_t *paths = paths_in(frozen.runs, true);
    schema_free(&frozen_schema, &frozen);
    return paths;
}

bool submission_load_job(const Submission *submission, Job *job, Error *error) {
    FrozenJob frozen;
    *job = (Job){0};
    if (!load_frozen(submission, &frozen, error))
        return false;
    /* Among `files`, the job file has been frozen too. */
    AUTO_FREE char *original = (char *)frozen.path;
    AUTO_FREE char *inputs = path_absolute(submission->folder, SUBMISSION_INPUTS);
    *job = (Job){.name = (char *)frozen.name,
                 .path = original ? text_format("%s%s", inputs, original) : NULL,
                 .runs = frozen.runs,
                 .as_run = frozen.as_run,
                 .bench = frozen.bench,
                 .memo = memo_create()};
    return redirect(submission, job->runs, false, error) &&
           redirect(submission, job->runs, true, error);
}

/* Its slurm section leaves the choice of nodes to the allocation. */
static bool freeze_cluster(const Submission *submission, const Cluster *cluster, Error *error) {
    json_auto_t *keys = json_copy(cluster->settings);
    json_object_del(keys, "nodes");
    json_object_set_new(keys, "slurm", json_object());
    AUTO_FREE char *text = document_text(keys);
    return write_text(submission, SUBMISSION_CLUSTER, text, error);
}

/* One that is being resumed keeps its runs. */
static bool queue_result(const Submission *submission, const Job *job, Error *error) {
    AUTO_RESULT Result result = {0};
    if (!result_load_locked(&result, submission->folder, error))
        result = result_create(job->name, NULL, 0, (Runs){0});
    result.status = STATUS_QUEUED;
    text_set(&result.error, NULL);
    result.slurm.job = NONE;
    /* Here, so that what comes back from a node's copy is not mixed with an earlier attempt's. */
    for (int i = 0; i < result.runs.count; i++)
        if (!run_is_finished(&result.runs.items[i]) &&
            !attempts_close((RunFiles){&result.runs.items[i], submission->folder, i}, error))
            return false;
    return result_folder_keep_outputs(submission->folder, &result, error) &&
           result_save(&result, submission->folder, error);
}

bool submission_freeze(Submission *submission, const Job *job, const Cluster *cluster,
                       Error *error) {
    AUTO_FREE char *earlier = submission_path(submission, SUBMISSION_FOLDER);
    AUTO_FREE char *program = submission_path(submission, SUBMISSION_PROGRAM);
    AUTO_FREE char *log = submission_path(submission, SUBMISSION_LOG);
    AUTO_FREE char *mark = text_format(SUBMISSION_FOLDER "/%s", submission->token);
    AUTO_FREE char *detached = submission_path(submission, DETACHED_FILE);
    folder_remove(earlier);
    struct stat status;
    bool has_log = stat(log, &status) == 0;
    submission->log_start = has_log ? status.st_size : 0;
    int lock;
    bool is_queued =
        result_lock(submission->folder, &lock, error) && queue_result(submission, job, error);
    if (is_queued) /* the job that is being resumed may have been */
        unlink(detached);
    if (lock >= 0)
        close(lock);
    return is_queued && write_text(submission, mark, "", error) &&
           (has_log || write_text(submission, SUBMISSION_LOG, "", error)) &&
           freeze_job(submission, job, error) && freeze_cluster(submission, cluster, error) &&
           file_copy("/proc/self/exe", program, error) && submission_save(submission, error);
}

bool submission_add_script(const Submission *submission, const char *script, Error *error) {
    return write_text(submission, SUBMISSION_SCRIPT, script, error);
}
