#include "slurm/partition.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/process.h"
#include "base/text.h"
#include "spec/tables.h"

#include <stdlib.h>
#include <string.h>

/* The reason is free text, so it comes last. */
#define FORMAT "%N|%P|%a|%l|%s|%T|%c|%Z|%G|%E"
enum { HOST, PARTITION, AVAILABLE, TIME, SIZES, STATE, CPUS, THREADS, GRES, REASON, FIELDS };

/* sinfo leaves out the hours of a short limit. */
static double time_limit(const char *text) {
    AUTO_FREE char *with_hours = text_format("0:%s", text);
    double seconds;
    return number_parse_duration(text, &seconds) || number_parse_duration(with_hours, &seconds)
               ? seconds
               : 0;
}

/* A star marks a node that does not respond. */
static bool is_usable(const char *state) {
    static const char *const bad[] = {"down", "drain", "fail", "inval", "future", "unknown"};
    for (size_t i = 0; i < LENGTH(bad); i++)
        if (text_starts_with(state, bad[i]))
            return false;
    return !strchr(state, '*');
}

/* False for a line that is a warning. */
static bool split_line(char *line, char *field[FIELDS]) {
    for (int i = 0; i < FIELDS; i++) {
        if (!line)
            return false;
        field[i] = text_trim(i < REASON ? strsep(&line, "|") : line);
    }
    return true;
}

static void add_node(Partition *partition, char *const field[FIELDS]) {
    const char *dash = strchr(field[SIZES], '-');
    partition->name = field[PARTITION];
    partition->open = text_equal(field[AVAILABLE], "up");
    partition->time_limit = time_limit(field[TIME]);
    partition->most_nodes = (int)strtol(dash ? dash + 1 : field[SIZES], NULL, 10);
    int cpus = (int)strtol(field[CPUS], NULL, 10), threads = (int)strtol(field[THREADS], NULL, 10);
    LIST_ADD(partition->nodes,
             (SlurmNode){.host = field[HOST],
                         .state = field[STATE],
                         .reason = text_equal(field[REASON], "none") ? NULL : field[REASON],
                         .usable = is_usable(field[STATE]),
                         .cores = threads > 1 && cpus >= threads ? cpus / threads : cpus,
                         .threads_per_core = threads,
                         .gpus = gres_count(field[GRES], "gpu")});
}

bool partition_read(Partition *partition, const char *name, Error *error) {
    *partition = (Partition){0};
    AUTO_FREE char *program = path_search("sinfo");
    if (!program)
        return fail(error, "Slurm's sinfo is not on the PATH; work on the cluster's head node, or "
                           "install slurm-client here");
    /* A line for each node in each of its partitions. */
    json_auto_t *argv =
        json_pack("[sssss]", "sinfo", "--all", "--noheader", "--Node", "--format=" FORMAT);
    json_auto_t *environment = json_pack("{sn}", "SINFO_PARTITION");
    partition->text = process_output(argv, environment, NULL, SLURM_COMMAND_SECONDS, error);
    if (!partition->text)
        return fail(error, "%s; check that slurmctld and munge run, with 'scontrol ping'",
                    error->text);
    partition->all_hosts = json_object();
    json_auto_t *seen = json_object();
    AUTO_FREE char *names = NULL;
    for (char *rest = partition->text, *line, *field[FIELDS]; (line = strsep(&rest, "\n"));) {
        if (!split_line(line, field))
            continue;
        bool is_default = text_ends_with(field[PARTITION], "*");
        field[PARTITION][strcspn(field[PARTITION], "*")] = '\0';
        if (name ? text_equal(field[PARTITION], name) : is_default)
            add_node(partition, field);
        if (!json_has(seen, field[PARTITION]))
            text_append(&names, "%s%s", names ? ", " : "", field[PARTITION]);
        json_object_set_new(seen, field[PARTITION], json_true());
        json_object_set_new(partition->all_hosts, field[HOST], json_true());
    }
    if (partition->nodes.count > 0)
        return true;
    if (!names)
        return fail(error, "Slurm has no partition with nodes; add one to slurm.conf");
    if (name)
        return fail(error, "Slurm has no partition '%.80s'; set slurm.partition to one of: %s",
                    name, names);
    return fail(error, "Slurm has no default partition; set slurm.partition to one of: %s", names);
}

bool partition_of_cluster(Partition *partition, const Cluster *cluster, Error *error) {
    const json_t *slurm = json_object_get(cluster->settings, "slurm");
    return partition_read(partition, json_get_text(slurm, NAME_OF(SlurmSettings, partition)),
                          error);
}

void partition_free(Partition *partition) {
    free(partition->nodes.items);
    json_decref(partition->all_hosts);
    free(partition->text);
    *partition = (Partition){0};
}

SlurmNode *partition_find(const Partition *partition, const char *host) {
    FOR_EACH (node, partition->nodes)
        if (text_equal(node->host, host))
            return node;
    return NULL;
}

void partition_add_hosts(const Partition *partition, bool only_usable, json_t *hosts) {
    FOR_EACH (node, partition->nodes)
        if (node->usable || !only_usable)
            json_object_set_new(hosts, node->host, json_null());
}

int gres_count(const char *list, const char *kind) {
    AUTO_FREE char *copy = text_copy(list ? list : "");
    int total = 0;
    for (char *rest = copy, *entry; (entry = strsep(&rest, ","));) {
        entry[strcspn(entry, "(")] = '\0';
        const char *last = strrchr(entry, ':');
        int64_t count;
        if (!last || !number_parse_count(last + 1, &count) || count < 0 || count > 1000000)
            count = 1;
        if (text_equal(strsep(&entry, ":"), kind))
            total += (int)count;
    }
    return total;
}
