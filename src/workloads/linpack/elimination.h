/* LU with partial pivoting. It looks ahead: the next panel's columns are updated first, so that it
 * is factored and sent while the other columns are. */
#pragma once

#include "workloads/linpack/factors.h"

typedef struct Elimination Elimination;

/* As in processor.h, a failure is left in the factors' processor. */
Elimination *elimination_create(Factors *factors);
void elimination_destroy(Elimination *elimination); /* accepts NULL */

/* Collective. `part` is how much of the run's progress this is. */
void elimination_run(Elimination *elimination, Task *task, double part);
