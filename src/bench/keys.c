#include "bench/keys.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "plan/plan.h"

#include <string.h>
#include <strings.h>

const Key bench_keys[] = {
    {.name = "time",
     .type = KEY_DURATION,
     .least = 1,
     .most = 24 * 3600,
     .needs_unit = true,
     .fallback = "5m",
     .help = "about how long it may take; less time gives smaller sizes and lower rates"},
    {.name = "size",
     .type = KEY_COUNT,
     .least = 1,
     .most = 1e7,
     .words = "auto",
     .help = "of Linpack, however long it takes; auto is the largest that fits"},
    {.name = "workload", .type = KEY_TEXT, .help = "only these, such as linpack,memory"},
    {.name = "device",
     .type = KEY_CHOICE,
     .words = "all cpu gpu",
     .fallback = "all",
     .help = "only the CPUs, or only the GPUs"},
    {.name = "name", .type = KEY_TEXT, .fallback = BENCH_NAME, .help = "a label for the card"},
    {0},
};

/* As an object whose keys they are. */
static json_t *read_workloads(const char *text, Error *error) {
    json_auto_t *known = json_object(), *chosen = json_object();
    AUTO_FREE char *copy = text_copy(text), *names = NULL;
    for (const BenchPart *part = bench_parts; part->title; part++) {
        if (!json_has(known, part->workload))
            text_append(&names, "%s%s", names ? ", " : "", part->workload);
        json_object_set_new(known, part->workload, json_true());
    }
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        if (!json_has(known, name = text_trim(name))) {
            error_set(error, "bench has no workload '%.60s'; it has %s", name, names);
            return NULL;
        }
        json_object_set_new(chosen, name, json_true());
    }
    return json_incref(chosen);
}

static bool read_word(json_t *keys, const char *word, Error *error) {
    const size_t length = strcspn(word, "=");
    AUTO_FREE char *name = text_format("%.*s", (int)length, word);
    const Key *key = word[length] ? key_find(bench_keys, name) : NULL;
    if (!key)
        return fail(error,
                    "bench takes time=, size=, workload=, device=, name= and slurm.KEY=, not "
                    "'%.60s'; see 'clusterrun help bench'",
                    word);
    json_t *value = text_equal(key->name, "workload")
                        ? read_workloads(word + length + 1, error)
                        : key_parse(key, word + length + 1, NULL, error);
    return value && json_object_set_new(keys, key->name, value) == 0;
}

bool bench_wants(const json_t *keys, const BenchPart *part, Device device) {
    const json_t *only = json_object_get(keys, "workload");
    return (!json_is_object(only) || json_has(only, part->workload)) &&
           !json_says(keys, "device", device == DEVICE_GPU ? "cpu" : "gpu");
}

static bool size_is_used(const json_t *keys) {
    for (const BenchPart *part = bench_parts; part->title; part++)
        if (part->is_main &&
            (bench_wants(keys, part, DEVICE_CPU) || bench_wants(keys, part, DEVICE_GPU)))
            return true;
    return false;
}

bool bench_read_keys(Job *job, char *const *words, int count, Error *error) {
    *job = (Job){0};
    json_auto_t *keys = json_object();
    AUTO_FREE char **for_slurm = memory_zeroed((size_t)count + 1, sizeof *for_slurm);
    int slurm_count = 0;
    for (int i = 0; i < count; i++)
        if (strncasecmp(words[i], "slurm.", strlen("slurm.")) == 0)
            for_slurm[slurm_count++] = words[i];
        else if (!read_word(keys, words[i], error))
            return false;
    key_fill_defaults(bench_keys, keys);
    if (json_has(keys, "size") && !size_is_used(keys))
        return fail(error, "size is Linpack's, which workload= leaves out; drop one of them");
    const char *device = json_says(keys, "device", "all") ? "auto" : json_get_text(keys, "device");
    json_auto_t *stand_in =
        json_pack("{ss ss ss}", "workload", "pi", "nodes", "all", "device", device);
    if (!plan_make_job(job, json_get_text(keys, "name"), stand_in, for_slurm, slurm_count, error))
        return false;
    json_decref(job->as_run);
    job->as_run = json_pack("{ss}", BENCH_NAME, "its parts are chosen when it begins");
    job->bench = json_pack("{sO}", BENCH_KEYS, keys);
    return true;
}

bool bench_never_began(const char *job_file) {
    Error unused;
    AUTO_FREE char *text = file_read(job_file, 256, NULL, &unused);
    return text_starts_with(text, BENCH_NAME ":");
}
