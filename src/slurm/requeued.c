#include "slurm/requeued.h"

#include "base/memory.h"
#include "base/text.h"
#include "result/attempts.h"

#include <dirent.h>
#include <signal.h>

static bool name_in_result(const Submission *submission, const char *host, const char *name,
                           Error *error) {
    AUTO_RESULT Result result = {0};
    if (!result_load(&result, submission->folder, error))
        return false;
    AUTO_FREE char *text = text_format(
        "the job began on %s before Slurm requeued it; what it wrote there is in %s", host, name);
    if (!result.warnings)
        result.warnings = json_array();
    json_append_once(result.warnings, text);
    return result_save(&result, submission->folder, error);
}

static bool bring_copy(Copies *copies, Connection *agent, Error *error) {
    const Submission *submission = copies->submission;
    AUTO_FREE char *name =
        text_format(REQUEUED "/%lld-%s", submission_job(submission), agent->host);
    AUTO_FREE char *folder = submission_path(submission, name);
    Submission earlier = *submission;
    earlier.folder = folder;
    copies->submission = &earlier;
    bool ok = copies_bring(copies, agent, BRING_ALL, error);
    copies->submission = submission;
    return ok && submission_conclude(&earlier, EXIT_SIGNAL + SIGTERM, "Slurm requeued it", error) &&
           name_in_result(submission, agent->host, name, error);
}

bool requeued_bring(Copies *copies, Error *error) {
    if (copies->submission->restarts <= 0)
        return true;
    copies_query(copies, NULL);
    FOR_EACH_AGENT (agent, &copies->agents) {
        int restarts = submission_read_attempt(agent->reply.attempt).restarts;
        if (!agent->fault && restarts != NONE && restarts < copies->submission->restarts &&
            !bring_copy(copies, agent, error))
            return false;
    }
    return true;
}

json_t *requeued_folders(const Submission *submission) {
    AUTO_FREE char *parent = path_absolute(submission->folder, REQUEUED);
    json_t *folders = json_array();
    DIR *entries = opendir(parent);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        AUTO_FREE char *folder = path_absolute(parent, entry->d_name);
        if (*entry->d_name != '.')
            json_array_append_new(folders, json_string_nocheck(folder));
    }
    if (entries)
        closedir(entries);
    return folders;
}
