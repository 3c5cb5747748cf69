/* The parts of CUDA's row in the table of drivers. */
#pragma once

#include "gpu/device.h"

extern const GpuSharing cuda_mps;

/* These exist only in a build with CUDA. */
extern const GpuCalls cuda_calls;
const char *cuda_version(void);
int cuda_list(GpuInfo devices[GPU_MOST_DEVICES], Error *why_none);
bool cuda_open(Gpu *gpu, int index, Error *error);
bool cuda_add_stream(Gpu *gpu, bool is_urgent, Error *error);
void cuda_close(Gpu *gpu);
