/* The figures that follow from a run's `network` field. */
#pragma once

#include "result/run.h"

/* The most that any node sent, and the most that any received; NAN without `network`. */
Traffic traffic_most(const Run *run);

/* The part of a repeat for which the link was busy, in its busier direction; NAN if not known. */
double traffic_busy(const Run *run, const NodeTraffic *node);

/* The node whose link was busiest, or NULL if that is known of none. */
const NodeTraffic *traffic_busiest(const Run *run);
