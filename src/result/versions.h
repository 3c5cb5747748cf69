/* Which runs are versions of one piece of work: the same input, given to another program, with
 * other words, or through another GPU driver. Only their speed is then left to compare. */
#pragma once

#include "result/run.h"

/* Within a sweep the user has put the runs side by side, so only numbers must agree. Two results
 * may be unrelated, so all their vars must. */
typedef enum { SAME_NUMBERS, SAME_VARS } SameInput;

/* Takes what makes a run one version and not another out of its study_conditions(). */
void versions_leave_out(const Run *run, SameInput same, json_t *conditions);
