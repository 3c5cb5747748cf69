/* The key `fp64`: whether a GPU forms large double-precision products with its FP64 units, or from
 * INT8 products (gpu/cuda/emulation.h). */
#pragma once

#include "workloads/task.h"

/* It is 0 in a run on the CPU. */
typedef enum { FP64_AUTO = 1, FP64_NATIVE, FP64_EMULATED } Fp64Choice;

#define FP64_KEY(Type)                                                                             \
    {                                                                                              \
        KEY(Type, fp64), .type = KEY_CHOICE, .words = "auto native emulated", .fallback = "auto",  \
                         .formerly = "native", .gpu_only = true,                                   \
                         .help = "form large double-precision products with the FP64 units, or "   \
                                 "from INT8 ones; auto times both"                                 \
    }

/* Whether a rank needs the emulation's workspace, if only to time it. `gpu` may be NULL. */
bool fp64_may_emulate(Fp64Choice choice, const GpuInfo *gpu);

/* For a workload's `runs_on`. */
bool fp64_runs_on(Fp64Choice choice, const GpuInfo *gpu, Error *why_not);

/* All ranks call it with their own part of the products' work, in any one unit. A run that has a
 * GPU gets `emulated_share`, and the same in words as `fp64_method`. */
void fp64_record(Task *task, double emulated, double native, json_t *extra);
