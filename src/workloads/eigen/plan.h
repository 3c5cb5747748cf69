/* What the launcher asks of eigen before anything starts; see Workload. */
#pragma once

#include "workloads/workload.h"

extern const Key eigen_keys[];

bool eigen_resolve(Settings *settings, const Planning *planning, Error *error);
MemoryNeed eigen_memory(const Settings *settings, double share, const GpuInfo *gpu);
