/* The sensors of GPUs that are not a Jetson's. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "node/heat.h"

typedef struct Nvml Nvml;

/* `uuids` is an array of distinct GPUs. */
Nvml *nvml_open(const json_t *uuids, Error *why_not);
Nvml *nvml_open_all(Error *why_not);
void nvml_close(Nvml *nvml);

/* Both are sums over the GPUs, or NAN. Only Volta and later count joules. */
double nvml_joules(const Nvml *nvml);
double nvml_watts(const Nvml *nvml);

/* After nvml_open_all(): the mean share of the time for which they ran kernels, or NAN. */
double nvml_use(const Nvml *nvml);

/* Adds the hottest GPU's temperature, the slowest one's clock, and any throttling. */
void nvml_add_heat(const Nvml *nvml, Heat *heat);
