/* Merges the Slurm settings, and lists the nodes that they allow. */
#include "slurm/request.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "launch/agents.h"
#include "spec/hosts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool names_only_this_machine(const Cluster *cluster) {
    Agents agents = agents_create(cluster);
    if (agents.count == 1)
        agents_locate(&agents);
    bool only = cluster->source && agents.count == 1 && agents.connections[0].local;
    agents_free(&agents);
    return only;
}

/* A job with Slurm settings of its own should still run on a laptop. */
bool request_is_needed(const Job *job, const Cluster *cluster) {
    if (cluster->in_allocation)
        return false;
    AUTO_FREE char *sbatch = job->slurm ? path_search("sbatch") : NULL;
    return json_has(cluster->settings, "slurm") || (sbatch && !names_only_this_machine(cluster));
}

bool request_has_option(const SlurmRequest *request, const char *start) {
    size_t i;
    json_t *word;
    json_array_foreach (request->settings.options, i, word)
        if (text_starts_with(json_string_value(word), start))
            return true;
    return false;
}

/* Options with which the job would be sized for the wrong nodes, or could not be followed. */
static bool check_option(const char *word, Error *error) {
    static const struct {
        const char *name, *letter, *remedy;
    } refused[] = {
        {"--partition", "-p", "set slurm.partition"},
        {"--exclude", "-x", "list the nodes to use in the cluster file"},
        {"--wait", "-W", "use 'clusterrun submit --wait'"},
        {"--array", "-a", "write a sweep in the job file"},
        {"--clusters", "-M", "submit on that cluster's head node"},
        {"--wrap", NULL, "clusterrun writes the script"},
        {"--test-only", NULL, "use 'clusterrun submit --print'"},
    };
    AUTO_FREE char *name = text_format("%.*s", (int)strcspn(word, "="), word);
    for (size_t i = 0; i < LENGTH(refused); i++)
        if (text_equal(name, refused[i].name) ||
            (refused[i].letter && text_starts_with(word, refused[i].letter)))
            return fail(error, "slurm.options cannot hold %.80s; %s", word, refused[i].remedy);
    return true;
}

static bool check_setting(const char *key, const json_t *value, Error *error) {
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!check_setting(key, json_array_get(value, i), error) ||
            !check_option(json_string_value(json_array_get(value, i)), error))
            return false;
    return !json_is_string(value) || !strpbrk(json_string_value(value), "\r\n") ||
           fail(error, "slurm.%s holds a line break, which an #SBATCH line cannot; remove it", key);
}

static bool read_settings(SlurmSettings *settings, const Job *job, const Cluster *cluster,
                          Error *error) {
    json_auto_t *merged = json_object();
    const char *partition = getenv("SBATCH_PARTITION");
    if (partition && *partition)
        json_set_text(merged, NAME_OF(SlurmSettings, partition), partition);
    json_object_update(merged, json_object_get(cluster->settings, "slurm"));
    json_object_update(merged, job->slurm);
    key_fill_defaults(slurm_keys, merged);
    for (const Key *key = slurm_keys; key->name; key++) {
        const json_t *value = json_object_get(merged, key->name);
        if (!check_setting(key->name, value, error) ||
            !field_load(&key->field, settings, value, error))
            return false;
    }
    return true;
}

/* The cluster file's nodes or, without any, as many as the job names. */
static void guess_nodes(Partition *partition, const Job *job, const Cluster *cluster) {
    json_t *hosts = partition->all_hosts =
        cluster->source ? json_copy(cluster->hosts) : json_object();
    int64_t most = 1;
    FOR_EACH (run, job->runs) {
        int64_t count = json_get_count(run->settings, NAME_OF(Settings, nodes));
        most = count > most ? count : most;
    }
    Error unused;
    AUTO_FREE char *range = text_format("node[1-%d]", (int)most);
    if (json_object_size(hosts) == 0)
        hosts_expand(range, hosts, &unused);
    const char *host;
    json_t *slots;
    json_object_foreach (hosts, host, slots)
        LIST_ADD(partition->nodes, (SlurmNode){.host = hosts_without_user(host), .usable = true});
    partition->open = true;
}

void request_print_warnings(SlurmRequest *request) {
    AUTO_FREE char *safe = text_for_terminal(request->warnings ? request->warnings : "");
    fputs(safe, stderr);
    free(request->warnings);
    request->warnings = NULL;
}

void request_exclude(SlurmRequest *request, SlurmNode *node, const char *reason) {
    node->usable = false;
    if (reason)
        text_append(&request->warnings, "warning: %s is left out, since %s\n", node->host, reason);
}

static bool keep_named_nodes(SlurmRequest *request, const Cluster *cluster, Error *error) {
    json_auto_t *named = json_object();
    const char *host;
    json_t *slots;
    json_object_foreach (cluster->source ? cluster->hosts : NULL, host, slots)
        json_object_set_new(named, hosts_without_user(host), json_true());
    int found = 0;
    AUTO_FREE char *names = NULL;
    FOR_EACH (node, request->partition.nodes) {
        text_append(&names, "%s%s", names ? ", " : "", node->host);
        bool wanted = json_object_size(named) == 0 || json_has(named, node->host);
        found += wanted;
        AUTO_FREE char *why =
            text_format("Slurm has it as %s%s%s", node->state, node->reason ? ": " : "",
                        node->reason ? node->reason : "");
        if (!wanted || !node->usable)
            request_exclude(request, node, wanted ? why : NULL);
    }
    /* A file may list the nodes of several partitions. */
    return found > 0 || fail(error,
                             "%s: none of its nodes is in the partition %s, which has %.400s; use "
                             "Slurm's names for them, or set slurm.partition",
                             cluster->source, request->partition.name, names);
}

static bool check_names(const json_t *known, const Cluster *cluster, Error *error) {
    const char *host;
    json_t *slots;
    json_object_foreach (cluster->source ? cluster->hosts : NULL, host, slots)
        if (!json_has(known, hosts_without_user(host)))
            return fail(error, "%s: Slurm has no node '%s'; use the names that 'sinfo -N' shows",
                        cluster->source, host);
    return true;
}

static bool check_partition(SlurmRequest *request, Error *error) {
    const char *name = request->partition.name;
    double time = request->settings.time, limit = request->partition.time_limit;
    if (!request->partition.open)
        text_append(&request->warnings, "warning: the partition %s starts no jobs at present\n",
                    name);
    /* A quality of service can lift the limit. */
    return limit == 0 || isnan(time) || time <= limit || request_has_option(request, "--qos") ||
           fail(error, "slurm.time is %s, but the partition %s allows at most %s; lower it",
                label_seconds(time).text, name, label_seconds(limit).text);
}

bool request_open(SlurmRequest *request, const Job *job, const Cluster *cluster, bool may_guess,
                  Error *error) {
    *request = (SlurmRequest){0};
    if (!read_settings(&request->settings, job, cluster, error))
        return false;
    bool found = partition_read(&request->partition, request->settings.partition, error);
    if (request->partition.text)
        return check_names(request->partition.all_hosts, cluster, error) && found &&
               keep_named_nodes(request, cluster, error) && check_partition(request, error);
    request->slurm_failed = !may_guess;
    request->guessed = may_guess;
    if (may_guess) {
        text_append(&request->warnings,
                    "warning: the nodes are taken to be like this machine, since %s\n",
                    error->text);
        guess_nodes(&request->partition, job, cluster);
    }
    return may_guess;
}

void request_free(SlurmRequest *request) {
    for (const Key *key = slurm_keys; key->name; key++)
        field_free(&key->field, &request->settings);
    partition_free(&request->partition);
    free(request->warnings);
    LIST_FREE(node_schema, request->nodes);
    *request = (SlurmRequest){0};
}
