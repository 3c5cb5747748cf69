/* The settings, and the nodes that they leave. */
#include "slurm/request.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "launch/agents.h"
#include "slurm/partition.h"
#include "spec/hosts.h"
#include "spec/tables.h"

#include <stdlib.h>
#include <string.h>

static bool names_only_this_machine(const Cluster *cluster) {
    Agents agents = agents_create(cluster);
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
    json_array_foreach (json_object_get(request->settings, "options"), i, word)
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

static bool read_settings(SlurmRequest *request, const Job *job, const Cluster *cluster,
                          Error *error) {
    const char *key, *partition = getenv("SBATCH_PARTITION");
    json_t *value;
    if (partition && *partition)
        json_set_text(request->settings, "partition", partition);
    json_object_update(request->settings, json_object_get(cluster->settings, "slurm"));
    json_object_update(request->settings, job->slurm);
    key_fill_defaults(slurm_keys, request->settings);
    json_object_foreach (request->settings, key, value)
        if (!check_setting(key, value, error))
            return false;
    return true;
}

/* The cluster file's nodes or, without any, as many as the job names. */
static json_t *guess_nodes(const Job *job, const Cluster *cluster) {
    json_auto_t *hosts = cluster->source ? json_copy(cluster->hosts) : json_object();
    json_t *nodes = json_array(), *item;
    int64_t most = 1;
    size_t i;
    json_array_foreach (job->runs, i, item) {
        int64_t count = json_get_count(json_object_get(item, "settings"), "nodes");
        most = count > most ? count : most;
    }
    Error unused;
    AUTO_FREE char *range = text_format("node[1-%d]", (int)most);
    if (json_object_size(hosts) == 0)
        hosts_expand(range, hosts, &unused);
    const char *host;
    json_object_foreach (hosts, host, item)
        json_array_append_new(nodes, json_pack("{ss sb sb}", "host", hosts_without_user(host),
                                               "usable", true, "open", true));
    return nodes;
}

void request_exclude(SlurmRequest *request, json_t *node, const char *reason) {
    json_object_set_new(node, "usable", json_false());
    if (reason)
        json_array_append_new(request->warnings, json_sprintf("%s is left out, since %s",
                                                              json_get_text(node, "host"), reason));
}

static bool keep_named_nodes(SlurmRequest *request, const Cluster *cluster, Error *error) {
    json_auto_t *named = json_object();
    const char *host;
    json_t *node;
    json_object_foreach (cluster->source ? cluster->hosts : NULL, host, node)
        json_object_set_new(named, hosts_without_user(host), json_true());
    size_t i, all = json_object_size(named), found = 0;
    AUTO_FREE char *names = NULL;
    json_array_foreach (request->nodes, i, node) {
        host = json_get_text(node, "host");
        text_append(&names, "%s%s", i ? ", " : "", host);
        bool wanted = all == 0 || json_has(named, host);
        found += wanted;
        const char *reason = json_get_text(node, "reason");
        AUTO_FREE char *why = text_format("Slurm has it as %s%s%s", json_get_text(node, "state"),
                                          reason ? ": " : "", reason ? reason : "");
        if (!wanted || !json_get_flag(node, "usable"))
            request_exclude(request, node, wanted ? why : NULL);
    }
    /* A file may list the nodes of several partitions. */
    return found > 0 || fail(error,
                             "%s: none of its nodes is in the partition %s, which has %.400s; use "
                             "Slurm's names for them, or set slurm.partition",
                             cluster->source,
                             json_get_text(json_array_get(request->nodes, 0), "partition"), names);
}

static bool check_names(const json_t *all, const Cluster *cluster, Error *error) {
    json_auto_t *known = json_object();
    size_t i;
    json_t *node;
    json_array_foreach (all, i, node)
        json_object_set_new(known, json_get_text(node, "host"), json_true());
    const char *host;
    json_object_foreach (cluster->source ? cluster->hosts : NULL, host, node)
        if (!json_has(known, hosts_without_user(host)))
            return fail(error, "%s: Slurm has no node '%s'; use the names that 'sinfo -N' shows",
                        cluster->source, host);
    return true;
}

static bool check_partition(SlurmRequest *request, Error *error) {
    const json_t *first = json_array_get(request->nodes, 0);
    const char *name = json_get_text(first, "partition");
    double time = json_get_real(request->settings, "time");
    double limit = json_get_real(first, "time_limit");
    if (!json_get_flag(first, "open"))
        json_array_append_new(request->warnings,
                              json_sprintf("the partition %s starts no jobs at present", name));
    /* A quality of service can lift the limit. */
    return limit == 0 || time <= limit || request_has_option(request, "--qos") ||
           fail(error, "slurm.time is %s, but the partition %s allows at most %s; lower it",
                label_seconds(time).text, name, label_seconds(limit).text);
}

bool request_open(SlurmRequest *request, const Job *job, const Cluster *cluster, bool may_guess,
                  Error *error) {
    *request = (SlurmRequest){.settings = json_object(), .warnings = json_array()};
    if (!read_settings(request, job, cluster, error))
        return false;
    json_auto_t *all = partition_all_nodes(error);
    if (!all && may_guess) {
        json_array_append_new(
            request->warnings,
            json_sprintf("the nodes are taken to be like this machine, since %s", error->text));
        request->nodes = guess_nodes(job, cluster);
        request->guessed = true;
        return true;
    }
    request->slurm_failed = !all;
    return all && check_names(all, cluster, error) &&
           (request->nodes =
                partition_select(all, json_get_text(request->settings, "partition"), error)) &&
           keep_named_nodes(request, cluster, error) && check_partition(request, error);
}

void request_free(SlurmRequest *request) {
    json_decref(request->settings);
    json_decref(request->nodes);
    json_decref(request->warnings);
    json_decref(request->facts);
    *request = (SlurmRequest){0};
}
