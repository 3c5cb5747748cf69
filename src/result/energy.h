/* A run's energy and sensors; docs/energy.md describes them. */
#pragma once

#include "node/wall_meter.h"
#include "result/run.h"

/* For a rank's report. Add the repeats in order. Those that follow each other closely become one
 * stretch, and stretches too short for any sensor are dropped. */
void energy_add_stretch(Stretches *stretches, double from, double to);

/* For a completed run whose `sensors` hold each of its nodes' readings: works out the joules, and
 * turns the reasons for missing watts into notes. With `wall`, the run's figure is that or none. */
void energy_record(Run *run, const WallPower *wall);

/* Whether its figure is from `power_command`, and not from the nodes' sensors. */
bool energy_is_at_wall(const Energy *energy);
