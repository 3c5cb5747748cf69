/* Does a sweep's runs side by side: which starts when, and what follows the loss of a node. */
#pragma once

#include "runner/record.h"

/* After busy_plan_and_take(). `self` is the program's path when the job began. */
void concurrent_do_runs(Record *record, Agents *agents, const char *self);
