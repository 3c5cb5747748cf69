/* Which runs are versions of one piece of work: the same numbers, given to another program, with
 * other words, or through another GPU driver. Only their speed is then left to compare. */
#pragma once

#include "result/run.h"

/* Takes what makes a run one version and not another out of its study_conditions(). */
void versions_leave_out(const Run *run, json_t *conditions);
