/* The sensors that Linux's own drivers show for AMD's and Intel's GPUs. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "node/heat.h"

typedef struct Hwmon Hwmon;

/* `addresses` is an array of distinct GPUs' PCI addresses. Close accepts NULL. */
Hwmon *hwmon_open(const json_t *addresses, Error *why_not);
void hwmon_close(Hwmon *hwmon);

/* Their energy since the first call, or NAN. AMD's give watts, so call it often. */
double hwmon_joules(Hwmon *hwmon, double now);

/* Adds the hottest GPU's temperature, and the slowest one's clock. */
void hwmon_add_heat(const Hwmon *hwmon, Heat *heat);
