#include "slurm/submission.h"

#include "base/file.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"
#include "result/result.h"
#include "spec/hosts.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const Field submission_fields[] = {
    {FIELD(Submission, token), .required = true},
    {MAP(Submission, ssh), .if_unset = AS_EMPTY},
    {MAP(Submission, logins), .if_unset = AS_EMPTY},
    {MAP(Submission, holders), .if_unset = AS_EMPTY},
    {FIELD(Submission, comment), .if_unset = LEFT_OUT},
    {FIELD(Submission, log_start)},
    {FIELD(Submission, job), .if_unset = LEFT_OUT},
    {FIELD(Submission, user), .if_unset = LEFT_OUT},
    {FIELD(Submission, submitted), .if_unset = LEFT_OUT},
    {FIELD(Submission, exit), .if_unset = LEFT_OUT},
    {FIELD(Submission, restarts), .if_unset = LEFT_OUT},
    {FIELD(Submission, stored)},
    {0},
};
static const Schema submission_schema = {sizeof(Submission), .fields = submission_fields};

static const Field attempt_fields[] = {
    {FIELD(Attempt, host)}, {FIELD(Attempt, restarts)}, {FIELD(Attempt, exit)}, {0}};
static const Schema attempt_schema = {sizeof(Attempt), .fields = attempt_fields};

Submission submission_create(const Cluster *cluster) {
    Submission submission;
    schema_init(&submission_schema, &submission);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    submission.token =
        text_format("clusterrun-%llx%08lx", (long long)now.tv_sec, now.tv_nsec ^ getpid());
    json_object_update(submission.ssh, cluster->settings);
    json_object_del(submission.ssh, "slurm");
    const char *name;
    json_t *slots;
    json_object_foreach (cluster->hosts, name, slots)
        if (hosts_without_user(name) != name)
            json_set_text(submission.logins, hosts_without_user(name), name);
    return submission;
}

char *submission_path(const Submission *submission, const char *inside) {
    return text_format("%s/%s", submission->folder, inside);
}

long long submission_job(const Submission *submission) {
    return submission->job == NONE ? 0 : submission->job;
}

static json_t *load(const char *root, const char *inside) {
    /* Opening the folder makes NFS look again for what another node has written in it. */
    AUTO_FREE char *path = text_format("%s/%s", root, inside), *folder = path_folder(path);
    DIR *opened = opendir(folder);
    if (opened)
        closedir(opened);
    return json_load_file(path, 0, NULL);
}

static bool save(const Submission *submission, const char *inside, const Schema *schema,
                 const void *value, Error *error) {
    json_auto_t *document = schema_save(schema, value);
    AUTO_FREE char *path = submission_path(submission, inside), *text = result_text(document);
    return file_write(path, text, strlen(text), error);
}

bool submission_load(Submission *submission, const char *folder, Error *error) {
    json_auto_t *record = load(folder, SUBMISSION_RECORD);
    bool ok = schema_load(&submission_schema, submission, record, error);
    if (!ok)
        schema_init(&submission_schema, submission);
    submission->folder = text_copy(folder);
    return ok || fail(error,
                      "%s is not the folder of a submitted job, since its " SUBMISSION_RECORD
                      " is missing or damaged; give the one that 'clusterrun submit' named",
                      folder);
}

bool submission_save(const Submission *submission, Error *error) {
    return save(submission, SUBMISSION_RECORD, &submission_schema, submission, error);
}

void submission_free(Submission *submission) {
    free(submission->folder);
    schema_free(&submission_schema, submission);
}

char *submission_mark(const Submission *submission, const char *folder) {
    return text_format("%s/" SUBMISSION_FOLDER "/%s", folder, submission->token);
}

bool submission_is_home(const Submission *submission) {
    AUTO_FREE char *mark = submission_mark(submission, submission->folder);
    return access(mark, F_OK) == 0;
}

Attempt submission_read_attempt(const json_t *json) {
    Attempt attempt;
    Error unused;
    if (!schema_load(&attempt_schema, &attempt, json, &unused))
        schema_init(&attempt_schema, &attempt);
    return attempt;
}

Attempt submission_attempt(const Submission *submission) {
    json_auto_t *json = load(submission->folder, SUBMISSION_ATTEMPT);
    return submission_read_attempt(json);
}

bool submission_note_attempt(const Submission *submission, int code, Error *error) {
    const char *restarts = getenv("SLURM_RESTART_COUNT");
    Attempt attempt = {.restarts = restarts ? (int)strtol(restarts, NULL, 10) : 0, .exit = code};
    snprintf(attempt.host, sizeof attempt.host, "%s", machine_name());
    return save(submission, SUBMISSION_ATTEMPT, &attempt_schema, &attempt, error);
}

/* Any text that names a frozen input or output comes to name the user's own file. */
static void restore_paths(json_t *tree) {
    size_t i;
    const char *key;
    json_t *child;
    json_array_foreach (tree, i, child)
        restore_paths(child);
    json_object_foreach (tree, key, child)
        restore_paths(child);
    static const char *const marks[] = {"/" SUBMISSION_INPUTS "/", "/" SUBMISSION_OUTPUTS "/"};
    for (i = 0; i < LENGTH(marks) && text_starts_with(json_string_value(tree), "/"); i++) {
        const char *mark = strstr(json_string_value(tree), marks[i]);
        if (mark)
            json_string_set(tree, mark + strlen(marks[i]) - 1);
    }
}

bool submission_conclude(const Submission *submission, int code, const char *why, Error *error) {
    AUTO_RESULT Result result = {0};
    if (!result_load(&result, submission->folder, error))
        return false;
    json_auto_t *document = result_json(&result);
    restore_paths(document);
    result_free(&result);
    if (!schema_load(&result_schema, &result, document, error))
        return false;
    Status status = code > EXIT_SIGNAL ? STATUS_INTERRUPTED : STATUS_FAILED;
    if (result.status == STATUS_QUEUED || result.status == STATUS_RUNNING || result.launcher ||
        (code > EXIT_SIGNAL && why)) {
        result.status = status;
        text_set(&result.error, why);
        text_set(&result.launcher, NULL);
    }
    FOR_EACH (run, result.runs)
        if (run->status == STATUS_RUNNING)
            run_end(run, status, why);
    if (submission->job != NONE)
        result.slurm.job = submission->job;
    return result_save(&result, submission->folder, error);
}

bool submission_deliver(const Submission *submission, bool may_copy, Error *error) {
    AUTO_FREE char *outputs = submission_path(submission, SUBMISSION_OUTPUTS);
    if (access(outputs, F_OK) != 0)
        return true;
    json_auto_t *targets = submission_outputs(submission, error);
    size_t i;
    json_t *name;
    json_array_foreach (targets, i, name) {
        const char *target = json_string_value(name);
        AUTO_FREE char *path = text_format("%s%s", outputs, target);
        if (!path_exists(path) || rename(path, target) == 0 || !may_copy)
            continue;
        if (!file_copy(path, target, error))
            return fail(error, "%s; the output is kept as %s", error->text, path);
        unlink(path);
    }
    return targets != NULL;
}
