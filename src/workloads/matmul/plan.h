/* What the launcher needs before anything starts; see workload.h. */
#pragma once

#include "workloads/workload.h"

extern const Key matmul_keys[];
extern const Field matmul_derived[];

bool matmul_resolve(Settings *settings, const Planning *planning, Error *error);
bool matmul_runs_on(const Settings *settings, const GpuInfo *gpu, Error *why_not);
MemoryNeed matmul_memory(const Settings *settings, double share, const GpuInfo *gpu);
