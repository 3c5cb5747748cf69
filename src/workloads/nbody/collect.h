/* Brings together bodies that the ranks own apart. All ranks call these together. */
#pragma once

#include "workloads/nbody/system.h"
#include "workloads/task.h"

/* A system of at most `most` evenly spaced bodies, always the same ones, on every rank. The caller
 * frees its bodies. */
NbodySystem collect_sample(Task *task, const NbodySystem *system, int most);
