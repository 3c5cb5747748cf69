/* How large a rank's three arrays are together, in bytes. */
#pragma once

#include "workloads/task.h"

/* What planning can know: all but the CPU's caches. `bytes` is the key's value. */
double stream_planned_bytes(int64_t bytes, const Settings *settings, const GpuInfo *gpu);

/* On a rank, one of `neighbours` on its node. Warns if the caches would flatter the figures. */
double stream_bytes(int64_t bytes, Task *task, int neighbours);
