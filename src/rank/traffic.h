/* Counts a rank's bytes on the network during timed work. With one node it does nothing. */
#pragma once

#include "node/traffic.h"
#include "workloads/task.h"

/* Starts from zero, not yet counting. */
void rank_traffic_reset(void);

/* Starts or stops counting, on all ranks together. It is Task.count_traffic. */
void rank_traffic_count(Task *task, bool counting);

/* Since the reset; NAN where it cannot be measured. */
Traffic rank_traffic_total(void);
