#pragma once

#include "gpu/gpu.h"
#include "workloads/pi/series.h"

/* Queues a kernel of so many thread blocks. Each leaves its part of the sum in parts[block]. */
void pi_launch(PiMethod method, Range terms, PiSum *parts, int blocks, GpuStream stream);
