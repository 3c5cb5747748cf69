#include "doctor/slurm.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "slurm/partition.h"

#include <string.h>

/* Not finding_add(), since Slurm's own words may hold a semicolon. */
static void add(Findings *findings, const char *host, FindingLevel level, const char *text,
                const char *remedy) {
    LIST_ADD(*findings, (Finding){host ? text_copy(host) : NULL, text_copy("slurm"), level,
                                  text_copy(text), text_copy(remedy)});
}

static void add_unusable(Findings *findings, const SlurmNode *node) {
    const char *host = node->host, *state = node->state, *reason = node->reason;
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

static void check_partition(DoctorReport *report, const Partition *partition) {
    Findings *findings = &report->findings;
    if (!partition->open) {
        AUTO_FREE char *text = text_format("Slurm's partition %s starts no jobs", partition->name);
        AUTO_FREE char *remedy =
            text_format("run 'sudo scontrol update PartitionName=%s State=UP'", partition->name);
        add(findings, NULL, FINDING_FAULT, text, remedy);
    }
    FOR_EACH (node, partition->nodes)
        FOR_EACH (checked, report->nodes)
            if (!node->usable && text_equal(node->host, checked->node.host))
                add_unusable(findings, node);
    if (!srun_has_pmix())
        add(findings, NULL, FINDING_NOTE,
            "srun has no PMIx, so 'srun clusterrun JOB.yaml' cannot work",
            "use 'clusterrun submit', or clusterrun without srun inside an allocation: neither "
            "needs it. For 'srun --mpi=pmix', install libpmix-dev and Slurm's PMIx plugin");
}

void doctor_check_slurm(DoctorReport *report, const Cluster *cluster) {
    FOR_EACH (checked, report->nodes)
        doctor_note_check(report, checked->node.host, "slurm");
    Partition partition;
    Error error;
    if (partition_of_cluster(&partition, cluster, &error)) {
        check_partition(report, &partition);
    } else {
        char *cut = strrchr(error.text, ';'); /* the remedy follows it */
        if (cut)
            *cut = '\0';
        add(&report->findings, NULL, FINDING_FAULT, error.text,
            cut ? cut + 2 : "check Slurm with 'sinfo'");
    }
    partition_free(&partition);
}
