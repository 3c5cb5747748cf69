#include "workloads/fp64.h"

#include "base/length.h"
#include "gpu/cuda/emulation_plan.h"
#include "workloads/mpi/team.h"

bool fp64_may_emulate(Fp64Choice choice, const GpuInfo *gpu) {
    return (choice == FP64_AUTO || choice == FP64_EMULATED) && gpu && emulation_is_possible(gpu);
}

bool fp64_runs_on(Fp64Choice choice, const GpuInfo *gpu, Error *why_not) {
    return choice != FP64_EMULATED || emulation_is_possible(gpu) ||
           fail(why_not,
                "fp64=emulated needs CUDA and INT8 tensor cores (Xavier or later), which the %s "
                "%s; use fp64=auto",
                gpu->name, gpu->api == GPU_OPENCL ? "lacks under OpenCL" : "lacks");
}

void fp64_record(Task *task, double emulated, double native, json_t *extra) {
    enum { EMULATED, NATIVE, GPUS };
    double sums[] = {emulated, native, task->gpu != NULL};
    team_sum(task, sums, LENGTH(sums));
    if (sums[GPUS] == 0)
        return;
    json_set_text(extra, "fp64_method",
                  sums[EMULATED] == 0 ? "native"
                  : sums[NATIVE] == 0 ? "emulated"
                                      : "emulated and native");
    json_set_real(extra, "emulated_share",
                  sums[EMULATED] == 0 ? 0 : sums[EMULATED] / (sums[EMULATED] + sums[NATIVE]));
}
