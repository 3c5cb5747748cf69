#include "slurm/health.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "node/health.h"
#include "slurm/partition.h"

#include <string.h>

static void add(json_t *findings, const char *host, FindingLevel level, const char *text,
                const char *remedy) {
    json_array_append_new(findings, finding_create(host, "slurm", level, text, remedy));
}

static void check_node(json_t *findings, const json_t *node) {
    if (json_get_flag(node, "usable"))
        return;
    const char *host = json_get_text(node, "host"), *state = json_get_text(node, "state");
    const char *reason = json_get_text(node, "reason");
    AUTO_FREE char *text = text_format("Slurm has it as %.*s%s%s%s", (int)strcspn(state, "*"),
                                       state, strchr(state, '*') ? " and not responding" : "",
                                       reason ? ": " : "", reason ? reason : "");
    AUTO_FREE char *remedy = text_format(
        "%s, then run 'sudo scontrol update NodeName=%s State=RESUME'",
        text_starts_with(state, "inval") ? "make slurm.conf agree with 'slurmd -C' there"
        : text_starts_with(state, "drain") && !strchr(state, '*')
            ? "mend the cause"
            : "check its power and network, and that slurmd and munge run there",
        host);
    add(findings, host, FINDING_FAULT, text, remedy);
}

/* Whole lines only, since the complaint of a plugin that cannot load names it too. */
static bool srun_has_pmix(void) {
    Error unused;
    json_auto_t *argv = json_pack("[ss]", "srun", "--mpi=list");
    AUTO_FREE char *text = process_output(argv, NULL, NULL, SLURM_COMMAND_SECONDS, &unused);
    if (!text || strstr(text, "can not load PMIx"))
        return false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (text_equal(text_trim(line), "pmix") || text_equal(line, "srun: pmix"))
            return true;
    return false;
}

json_t *partition_findings(const char *partition) {
    Error error;
    json_t *findings = json_array(), *node;
    json_auto_t *nodes = partition_nodes(partition, &error);
    if (!nodes) {
        char *cut = strrchr(error.text, ';'); /* the remedy follows it */
        if (cut)
            *cut = '\0';
        add(findings, NULL, FINDING_FAULT, error.text, cut ? cut + 2 : "check Slurm with 'sinfo'");
        return findings;
    }
    if (!json_get_flag(json_array_get(nodes, 0), "open")) {
        const char *name = json_get_text(json_array_get(nodes, 0), "partition");
        AUTO_FREE char *text = text_format("Slurm's partition %s starts no jobs", name);
        AUTO_FREE char *remedy =
            text_format("run 'sudo scontrol update PartitionName=%s State=UP'", name);
        add(findings, NULL, FINDING_FAULT, text, remedy);
    }
    size_t i;
    json_array_foreach (nodes, i, node)
        check_node(findings, node);
    if (!srun_has_pmix())
        add(findings, NULL, FINDING_NOTE,
            "srun has no PMIx, so 'srun clusterrun JOB.yaml' cannot work",
            "use 'clusterrun submit', or clusterrun without srun inside an allocation: neither "
            "needs it. For 'srun --mpi=pmix', install libpmix-dev and Slurm's PMIx plugin");
    return findings;
}

json_t *slurm_hosts(const char *partition, Error *error) {
    json_auto_t *nodes = partition_nodes(partition, error);
    json_t *hosts = nodes ? json_object() : NULL, *node;
    size_t i;
    json_array_foreach (nodes, i, node)
        json_object_set_new(hosts, json_get_text(node, "host"), json_null());
    return hosts;
}
