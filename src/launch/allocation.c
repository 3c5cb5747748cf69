#include "launch/allocation.h"

#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "spec/hosts.h"

#include <stdlib.h>
#include <string.h>

enum { SCONTROL_SECONDS = 5 };
#define FIRST_SPECIAL_STEP 0xfffffff0ul

/* The value of a field in a line such as "CPU_IDs=2-3 Mem=0 GRES=gpu:orin:1(IDX:0)". */
static char *value_after(const char *line, const char *start, const char *ends) {
    const char *found = line ? strstr(line, start) : NULL;
    found = found ? strchr(found, '=') + 1 : NULL;
    return found ? text_format("%.*s", (int)strcspn(found, ends), found) : NULL;
}

/* Before 22.05, a step does not share its gres with later ones, which would wait for ever. */
static bool is_inside_unsharing_step(void) {
    static int major = NONE;
    /* The batch script and salloc's interactive shell have ids of their own, and hold nothing. */
    const char *step = getenv("SLURM_STEP_ID");
    if (!step || strtoul(step, NULL, 10) >= FIRST_SPECIAL_STEP)
        return false;
    if (major == NONE) {
        Error unused;
        json_auto_t *argv = json_pack("[ss]", "srun", "--version");
        AUTO_FREE char *text = process_output(argv, NULL, NULL, SCONTROL_SECONDS, &unused);
        major = text ? (int)strtol(text + strcspn(text, "0123456789"), NULL, 10) : 0;
    }
    return major > 0 && major < 22;
}

/* Such as "GRES=gpu:1(IDX:0)", or in 17.11 "GRES_IDX=gpu(IDX:0)". */
static bool has_gres(const char *line) {
    return line && strchr(line, '(');
}

bool allocation_needs_child(const json_t *granted, const char *host) {
    return text_equal(host, getenv("SLURMD_NODENAME")) && has_gres(json_get_text(granted, host)) &&
           is_inside_unsharing_step();
}

/* What Slurm would have set for a step with the GPUs. */
static void add_visible_gpus(json_t *words, const char *line) {
    const char *gpus = strstr(line, "gpu"), *indices = gpus ? strstr(gpus, "(IDX:") : NULL;
    if (!indices)
        return;
    indices += strlen("(IDX:");
    AUTO_FREE char *ranges = text_format("%.*s", (int)strcspn(indices, ")"), indices), *list = NULL;
    hwloc_bitmap_t set = cpus_from_text(ranges);
    for (int i = hwloc_bitmap_first(set); i >= 0; i = hwloc_bitmap_next(set, i))
        text_append(&list, "%s%d", list ? "," : "CUDA_VISIBLE_DEVICES=", i);
    hwloc_bitmap_free(set);
    if (list) {
        json_append_text(words, "/usr/bin/env");
        json_append_text(words, list);
    }
}

json_t *allocation_srun_words(const json_t *granted, const char *host) {
    json_t *words = json_array();
    const char *line = json_get_text(granted, host);
    AUTO_FREE char *gpus = value_after(line, "GRES=gpu:", "(, ");
    /* All of the job's memory, without taking it from other steps. Even 24.11 would otherwise find
     * none left beside a step with --mem-per-cpu. */
    json_append_text(words, "--mem=0");
    if (has_gres(line) && is_inside_unsharing_step()) {
        json_append_text(words, "--gres=none");
        add_visible_gpus(words, line);
    } else if (gpus && (getenv("SLURM_GPUS") || getenv("SLURM_GPUS_PER_TASK"))) {
        /* A step inherits gres by node, but GPUs counted for the job or by task would not fit. */
        json_array_append_new(words, json_sprintf("--gres=%s", gpus));
    }
    return words;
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
    if (!hwloc_bitmap_iszero(kept) && hwloc_bitmap_weight(kept) == hwloc_bitmap_weight(numbers)) {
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
