#include "workloads/workload.h"

#include "base/text.h"

extern const Workload pi_workload;
extern const Workload matmul_workload;
extern const Workload eigen_workload;
extern const Workload nbody_workload;
extern const Workload memory_workload;
extern const Workload network_workload;
extern const Workload linpack_workload;
extern const Workload command_workload;

const Workload *const workloads[] = {
    &pi_workload,      &matmul_workload,  &eigen_workload,
    &nbody_workload,   &memory_workload,  &network_workload,
    &linpack_workload, &command_workload, NULL,
};

const Workload *workload_find(const char *name) {
    for (const Workload *const *workload = workloads; *workload; workload++)
        if (text_equal((*workload)->name, name))
            return *workload;
    return NULL;
}

void verdict_add_metric(Verdict *verdict, Measure metric, Reals samples) {
    json_set_real(verdict->answer, metric.name, reals_median(samples));
    FOR_EACH (sample, samples) {
        metric.value = *sample;
        LIST_ADD(verdict->measures, metric);
    }
}
