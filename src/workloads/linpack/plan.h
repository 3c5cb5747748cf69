/* linpack before it runs: its keys, its input files and its memory. */
#pragma once

#include "workloads/workload.h"

extern const Key linpack_keys[];

bool linpack_resolve(Settings *settings, const Planning *planning, Error *error);
bool linpack_accepts_ranks(const Settings *settings, Error *why_not);
MemoryNeed linpack_memory(const Settings *settings, double share, const GpuInfo *gpu);
