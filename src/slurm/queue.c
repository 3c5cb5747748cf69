#include "slurm/queue.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* sbatch lets its variables override the script, and hands those of a job that we are in on. */
static json_t *sbatch_environment(const SlurmRequest *request) {
    json_t *changes = json_pack("{sn sn sn sn sn sn}", "SBATCH_PARTITION", "SBATCH_JOB_NAME",
                                "SBATCH_OUTPUT", "SBATCH_ERROR", "SBATCH_WAIT", "SBATCH_ARRAY_INX");
    if (!isnan(request->settings.time))
        json_object_set_new(changes, "SBATCH_TIMELIMIT", json_null());
    if (request->settings.account)
        json_object_set_new(changes, "SBATCH_ACCOUNT", json_null());
    if (request->settings.gres)
        json_object_set_new(changes, "SBATCH_GRES", json_null());
    process_unset_variables(changes, "SLURM_");
    json_object_del(changes, "SLURM_CONF");
    json_object_del(changes, "SLURM_CONF_SERVER");
    return changes;
}

static char *sbatch(const SlurmRequest *request, const char *option, const char *script,
                    Error *error) {
    json_auto_t *argv = json_pack("[ss]", "sbatch", option);
    json_auto_t *environment = sbatch_environment(request);
    char *text = process_output(argv, environment, script, SLURM_COMMAND_SECONDS, error);
    const char *words = text ? NULL : strstr(error->text, ": ");
    if (words)
        error_set(error,
                  "Slurm refuses the job: %s; change the slurm settings ('clusterrun submit "
                  "--print' shows the request, and 'sinfo -N -l' what there is)",
                  words + 2);
    return text;
}

bool queue_try(const SlurmRequest *request, const char *script, Error *error) {
    if (!request->partition.open)
        return true; /* the trial would fail, although the job may wait there */
    AUTO_FREE char *text = sbatch(request, "--test-only", script, error);
    return text || strstr(error->text, "busy");
}

int64_t queue_submit(const SlurmRequest *request, const char *script, Error *error) {
    AUTO_FREE char *text = sbatch(request, "--parsable", script, error);
    if (text)
        error_set(error, "sbatch gave no job id, only: %s", text);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (isdigit((unsigned char)*line) && strchr(";", line[strspn(line, "0123456789")]))
            return strtoll(line, NULL, 10);
    return 0;
}

static bool is_final(const char *state) {
    static const char *const endings[] = {"COMPLETED", "CANCELLED", "FAILED",
                                          "TIMEOUT",   "NODE_FAIL", "PREEMPTED",
                                          "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
    for (size_t i = 0; i < LENGTH(endings); i++)
        if (text_equal(state, endings[i]))
            return true;
    return false;
}

bool queue_look(int64_t id, const char *comment, QueueEntry *entry, Error *error) {
    json_auto_t *argv =
        json_pack("[ssssso]", "squeue", "--all", "--noheader", "--states=all",
                  "--format=job|%T|%B|%r|%k", json_sprintf("--jobs=%lld", (long long)id));
    json_auto_t *environment = json_object();
    process_unset_variables(environment, "SQUEUE_");
    AUTO_FREE char *text = process_output(argv, environment, NULL, SLURM_COMMAND_SECONDS, error);
    *entry = (QueueEntry){.is_over = text || strstr(error->text, "Invalid job id")};
    bool answered = entry->is_over;
    char *line = text ? strstr(text, "job|") : NULL, *field[4];
    for (size_t i = 0; i < LENGTH(field); i++)
        field[i] = strsep(&line, "|");
    if (!line || (comment && !text_equal(text_trim(line), comment)))
        return answered;
    snprintf(entry->state, sizeof entry->state, "%s", field[1]);
    snprintf(entry->host, sizeof entry->host, "%s", text_equal(field[2], "n/a") ? "" : field[2]);
    snprintf(entry->reason, sizeof entry->reason, "%s", field[3]);
    entry->is_over = is_final(entry->state);
    return true;
}

bool queue_can_never_start(const QueueEntry *entry, Error *why) {
    static const char *const causes[][2] = {
        {"PartitionConfig", "it asks for more than the partition has"},
        {"PartitionNodeLimit", "its count of nodes is outside the partition's limits"},
        {"PartitionTimeLimit", "its time is past the partition's limit"},
        {"BadConstraints", "no nodes meet its constraints"},
        {"DependencyNeverSatisfied", "a job that it depends on did not end as required"},
        {"InvalidAccount", "its account is not valid"},
        {"InvalidQOS", "its quality of service is not valid"},
        {"NotAllowed", "its account or quality of service may not use the partition"},
        {"PerJob", "it is past a limit on each job of its account"},
        {"PerNode", "it is past a limit on each node for its account"},
    };
    for (size_t i = 0; text_equal(entry->state, "PENDING") && i < LENGTH(causes); i++)
        if (strstr(entry->reason, causes[i][0]))
            return !fail(why,
                         "Slurm can never start the job, since %s (%s); change the slurm settings "
                         "or the job's size",
                         causes[i][1], entry->reason);
    return false;
}

bool queue_cancel(int64_t id, Error *error) {
    json_auto_t *argv = json_pack("[so]", "scancel", json_sprintf("%lld", (long long)id));
    json_auto_t *environment = json_object();
    process_unset_variables(environment, "SCANCEL_");
    AUTO_FREE char *text = process_output(argv, environment, NULL, SLURM_COMMAND_SECONDS, error);
    return text != NULL;
}
