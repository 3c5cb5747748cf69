/* Brings together bodies that the ranks own apart. All ranks call these together. */
#pragma once

#include "workloads/nbody/system.h"

/* A system of at most `most` evenly spaced bodies, always the same ones, on every rank. The caller
 * frees its bodies. */
NbodySystem collect_sample(Task *task, const NbodySystem *system, int most);

/* Rank 0 writes all bodies to one file, through a BodyWriter, with a few in memory at a time.
 * Only its `path` and `comments` are used. */
bool collect_into_file(Task *task, const NbodySystem *system, const char *path,
                       const char *comments, Error *error);
