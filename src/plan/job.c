/* What needs the workloads but no nodes: reading a job, building it, and what it asks of a probe.
 */
#include "plan/plan.h"

#include "base/memory.h"

static WorkloadKeys *key_tables(void) {
    size_t count = 0;
    while (workloads[count])
        count++;
    WorkloadKeys *tables = memory_zeroed(count + 1, sizeof *tables);
    for (size_t i = 0; i < count; i++)
        tables[i] = (WorkloadKeys){workloads[i]->name, workloads[i]->keys};
    return tables;
}

bool plan_read_job(Job *job, const char *path, char *const *overrides, int override_count,
                   Error *error) {
    AUTO_FREE WorkloadKeys *tables = key_tables();
    return job_read(job, path, overrides, override_count, tables, error);
}

bool plan_make_job(Job *job, const char *name, const json_t *keys, char *const *overrides,
                   int override_count, Error *error) {
    AUTO_FREE WorkloadKeys *tables = key_tables();
    return job_make(job, name, keys, overrides, override_count, tables, error);
}

bool plan_is_job_file(const char *path) {
    AUTO_FREE WorkloadKeys *tables = key_tables();
    return job_file_has_keys(path, tables);
}

bool plan_build(const Job *job, FILE *log, Error *error) {
    for (const Workload *const *workload = workloads; *workload; workload++)
        if ((*workload)->program &&
            !(*workload)->program->build(job->runs, job->folder, log, error))
            return false;
    return true;
}

bool plan_has_device(const Job *job, Device device) {
    Label word = label_word(DEVICE_WORDS, device);
    FOR_EACH (run, job->runs)
        if (json_says(run->settings, NAME_OF(Settings, device), word.text))
            return true;
    return false;
}

static GpuSearch search_for(const json_t *settings) {
    const char *api = NAME_OF(Settings, api), *device = NAME_OF(Settings, device);
    const Workload *workload = workload_find(json_get_text(settings, NAME_OF(Settings, workload)));
    if (workload->cpu_only || json_says(settings, device, "cpu"))
        return SEARCH_NO_GPUS;
    if (json_says(settings, api, "opencl"))
        return SEARCH_ALL;
    /* OpenCL's GPUs matter to an external program only to say why it is refused. */
    return json_says(settings, api, "cuda") ||
                   (workload->program && json_says(settings, device, "auto"))
               ? SEARCH_CUDA
               : SEARCH_FIRST;
}

GpuSearch plan_gpu_search(const Job *job) {
    GpuSearch widest = SEARCH_NO_GPUS;
    FOR_EACH (run, job->runs)
        widest = search_for(run->settings) > widest ? search_for(run->settings) : widest;
    return widest;
}
