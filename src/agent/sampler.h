/* Reads the node's sensors during a run. It has a thread of its own, since a sensor can take
 * milliseconds to answer and NVML far longer to start. */
#pragma once

#include "result/run.h"

typedef struct Sampler Sampler;

/* `seats` are the run's ranks on this node. */
Sampler *sampler_start(Seats seats);

/* Whether the node's ranks are in the middle of timed work. */
void sampler_set_timed(Sampler *sampler, bool timed);

/* Copies a rank's timed stretches (result/energy.h). Those that end last are kept. */
void sampler_take_stretches(Sampler *sampler, Stretches stretches);

/* Stops it, and fills in `sensors`, which must be unset. All of these accept a NULL sampler. */
void sampler_finish(Sampler *sampler, Sensors *sensors);
void sampler_free(Sampler *sampler);
