#include "launch/allocation.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "spec/hosts.h"

#include <stdlib.h>
#include <string.h>

enum { SCONTROL_SECONDS = 5 };

/* The value of a field in a line such as "CPU_IDs=2-3 Mem=0 GRES=gpu:orin:1(IDX:0)". */
static char *value_after(const char *line, const char *start, const char *ends) {
    const char *found = line ? strstr(line, start) : NULL;
    found = found ? strchr(found, '=') + 1 : NULL;
    return found ? text_format("%.*s", (int)strcspn(found, ends), found) : NULL;
}

char *allocation_gpus(const json_t *granted, const char *host) {
    return value_after(json_get_text(granted, host), "GRES=gpu:", "(, ");
}

json_t *allocation_describe(void) {
    Error unused;
    json_auto_t *argv = json_pack("[sssso]", "scontrol", "--details", "show", "job",
                                  json_text(getenv("SLURM_JOB_ID")));
    AUTO_FREE char *text = process_output(argv, NULL, NULL, SCONTROL_SECONDS, &unused);
    json_t *granted = json_object(), *value;
    /* Such as "Nodes=n[1-2] CPU_IDs=2-3 Mem=0". */
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        line = text_trim(line);
        const char *nodes = strsep(&line, " "), *host;
        json_auto_t *hosts = json_object();
        if (text_starts_with(nodes, "Nodes=") && text_starts_with(line, "CPU_IDs="))
            hosts_expand(strchr(nodes, '=') + 1, hosts, &unused);
        json_object_foreach (hosts, host, value)
            json_set_text(granted, host, line);
    }
    return granted;
}

/* Slurm numbers CPUs core by core, in the order in which hwloc lists them. */
void allocation_narrow(const json_t *granted, Node *node) {
    AUTO_FREE char *list = value_after(json_get_text(granted, node->host), "CPU_IDs=", " ");
    if (!list)
        return;
    hwloc_bitmap_t numbers = cpus_from_text(list), kept = hwloc_bitmap_alloc();
    unsigned number = 0;
    FOR_EACH (core, node->topology) {
        if (hwloc_bitmap_isset(numbers, number))
            hwloc_bitmap_or(kept, kept, core->cpus);
        number += hwloc_bitmap_weight(core->cpus);
    }
    /* Otherwise the agent was confined already, or Slurm counts in some other way. */
    if (hwloc_bitmap_weight(kept) == hwloc_bitmap_weight(numbers)) {
        node->cores = 0;
        FOR_EACH (core, node->topology) {
            if (hwloc_bitmap_intersects(core->cpus, kept))
                node->topology.items[node->cores++] = *core;
            else
                hwloc_bitmap_free(core->cpus);
        }
        node->topology.count = node->cores;
        AUTO_FREE char *cpus = cpus_to_text(kept);
        text_set(&node->cpus, cpus);
    }
    hwloc_bitmap_free(numbers);
    hwloc_bitmap_free(kept);
}
