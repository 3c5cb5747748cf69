#include "slurm/queue.h"

#include "base/memory.h"
#include "base/number.h"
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

/* What squeue prints about one job: "" if it knows none with that id, and NULL if it fails. */
static char *squeue(int64_t id, const char *format, Error *error) {
    json_auto_t *argv = json_pack("[ssssso]", "squeue", "--all", "--noheader", "--states=all",
                                  format, json_sprintf("--jobs=%lld", (long long)id));
    json_auto_t *environment = json_pack("{ss}", "SLURM_TIME_FORMAT", "%s");
    process_unset_variables(environment, "SQUEUE_");
    char *text = process_output(argv, environment, NULL, SLURM_COMMAND_SECONDS, error);
    return !text && strstr(error->text, "Invalid job id") ? text_copy("") : text;
}

bool queue_query(int64_t id, QueueEntry *entry, Error *error) {
    enum { MARK, STATE, HOST, USER, SUBMITTED, REASON, COMMENT, FIELDS };
    AUTO_FREE char *text = squeue(id, "--format=job|%T|%B|%U|%V|%r|%k", error);
    char *line = text ? strstr(text, "job|") : NULL, *field[FIELDS];
    *entry = (QueueEntry){.is_over = text && !line};
    if (!line)
        return text != NULL;
    for (int i = 0; i < FIELDS; i++)
        field[i] = i < COMMENT ? strsep(&line, "|") : line;
    if (!line || !number_parse_count(field[USER], &entry->user) ||
        !number_parse_count(field[SUBMITTED], &entry->submitted))
        return fail(error, "squeue's line about job %lld makes no sense", (long long)id);
    snprintf(entry->state, sizeof entry->state, "%s", field[STATE]);
    snprintf(entry->host, sizeof entry->host, "%s",
             text_equal(field[HOST], "n/a") ? "" : field[HOST]);
    snprintf(entry->reason, sizeof entry->reason, "%s", field[REASON]);
    snprintf(entry->comment, sizeof entry->comment, "%s", text_trim(field[COMMENT]));
    entry->is_over = is_final(entry->state);
    return true;
}

bool queue_was_requeued(int64_t id, bool *requeued, Error *error) {
    AUTO_FREE char *text = squeue(id, "--Format=restartcnt", error);
    *requeued = false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        *requeued = *requeued || strtol(line, NULL, 10) > 0;
    return text != NULL;
}

/* All of these can pass: limits are lowered for a while, nodes come back, and without accounting
 * Slurm 23.11 calls any job InvalidAccount until its backfill scheduler starts it. */
const char *queue_obstacle(const QueueEntry *entry) {
    static const char *const causes[][2] = {
        {"PartitionConfig", "it asks for more than the partition has at present"},
        {"PartitionNodeLimit", "nodes are down, or its count of them is outside the partition's "
                               "limits"},
        {"PartitionTimeLimit", "its time is past the partition's limit"},
        {"BadConstraints", "no nodes meet its constraints at present"},
        {"InvalidAccount", "its account is not valid, or this is Slurm 23.11, which says so of "
                           "sound jobs for a minute"},
        {"InvalidQOS", "its quality of service is not valid"},
        {"NotAllowed", "its account or quality of service may not use the partition"},
        {"PerJob", "it is past a limit on each job of its account"},
        {"PerNode", "it is past a limit on each node for its account"},
    };
    for (size_t i = 0; text_equal(entry->state, "PENDING") && i < LENGTH(causes); i++)
        if (strstr(entry->reason, causes[i][0]))
            return causes[i][1];
    return NULL;
}

bool queue_can_never_start(int64_t id, const QueueEntry *entry, Error *why) {
    if (!text_equal(entry->state, "PENDING") ||
        !text_equal(entry->reason, "DependencyNeverSatisfied"))
        return false;
    error_set(why,
              "Slurm can never start the job, since one that it depends on did not end as required "
              "(%s); run 'scontrol update JobId=%lld Dependency=' to start it anyway, or 'scancel "
              "%lld'",
              entry->reason, (long long)id, (long long)id);
    return true;
}

bool queue_cancel(int64_t id, Error *error) {
    json_auto_t *argv = json_pack("[so]", "scancel", json_sprintf("%lld", (long long)id));
    json_auto_t *environment = json_object();
    process_unset_variables(environment, "SCANCEL_");
    AUTO_FREE char *text = process_output(argv, environment, NULL, SLURM_COMMAND_SECONDS, error);
    return text != NULL;
}
